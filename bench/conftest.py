from pathlib import Path


def pytest_addoption(parser):
    parser.addoption(
        "--scenes",
        type=Path,
        help="a folder with the suites stereo, array, crowd and appliance; by default simulated",
    )
