// Tells Python which variant of the core this processor can run.
#include <pybind11/pybind11.h>

#include <xsimd/xsimd.hpp>

PYBIND11_MODULE(_cpu, module) {
  const auto cpu = xsimd::available_architectures();
  const bool avx2 = cpu.has(xsimd::fma3<xsimd::avx2>{});
  module.attr("avx2") = avx2;
  module.attr("avx512") = avx2 && cpu.has(xsimd::avx512cd{}) && cpu.has(xsimd::avx512dq{}) &&
                          cpu.has(xsimd::avx512bw{});
}
