// Sums and comparisons of envelopes, from which the grouping tells who each component belongs to.
#include <pybind11/stl.h>

#include <Eigen/Core>
#include <tuple>

#include "envelope_rows.hpp"
#include "parallel.hpp"

namespace unweave {
namespace {

using Envelopes = View<const float, 3>;
// Bin f is linked to bin ratio * f + offset, with this weight.
using Links = std::vector<std::tuple<int, int, float>>;

UNWEAVE_INLINE Lane load(const float* values) { return Lane::load_unaligned(values); }

// out = the sum of weights[k] * rows[k], or of weights[k] * rows[k]^2.
template <bool Squared>
UNWEAVE_INLINE void add_rows(const float* const* rows, const float* weights, Index count,
                             Index length, float* out) {
  constexpr Index kParts = kFramePad / kLanes;
  for (Index t = 0; t < length; t += kFramePad) {
    Lane sums[kParts];
    for (Lane& sum : sums) sum = Lane(0.f);
    for (Index k = 0; k < count; ++k)
      for (Index part = 0; part < kParts; ++part) {
        const Lane value = load(rows[k] + t + part * kLanes);
        sums[part] = xsimd::fma(Squared ? value * value : value, Lane(weights[k]), sums[part]);
      }
    for (Index part = 0; part < kParts; ++part) sums[part].store_unaligned(out + t + part * kLanes);
  }
}

UNWEAVE_INLINE float dot(const float* a, const float* b, Index length) {
  constexpr Index kParts = kFramePad / kLanes;
  Lane sums[kParts];
  for (Lane& sum : sums) sum = Lane(0.f);
  for (Index t = 0; t < length; t += kFramePad)
    for (Index part = 0; part < kParts; ++part)
      sums[part] = xsimd::fma(load(a + t + part * kLanes), load(b + t + part * kLanes), sums[part]);
  for (Index part = 1; part < kParts; ++part) sums[0] += sums[part];
  return xsimd::reduce_add(sums[0]);
}

// One bin's envelopes, summed with the weights (groups, rows, bins) into `out` (groups, frames).
template <bool Squared>
UNWEAVE_INLINE void pool_bin(const Envelopes& in, const View<const float, 3>& weights, Index bin,
                             float* out) {
  const float* rows[kMaxChannels];
  float factors[kMaxChannels];
  for (Index row = 0; row < in.shape[1]; ++row) rows[row] = in(bin, row);
  for (Index group = 0; group < weights.shape[0]; ++group) {
    for (Index row = 0; row < in.shape[1]; ++row) factors[row] = *weights(group, row, bin);
    add_rows<Squared>(rows, factors, in.shape[1], in.shape[2], out + group * in.shape[2]);
  }
}

View<const float, 3> view_weights(Array& array, const Envelopes& in) {
  const auto weights = view<const float>(array, "weights", {kAny, in.shape[1], in.shape[0]});
  require_channels(weights.shape[0]);
  return weights;
}

// Sums whole bins (all their rows) over the links of one bin; links past either end are left out.
class Linker {
 public:
  Linker(const Envelopes& in, const Links& links)
      : in_(in), links_(links), rows_(links.size()), weights_(links.size()) {}

  UNWEAVE_INLINE void sum(Index bin, float* out) {
    const Index length = in_.shape[1] * in_.shape[2];
    Index count = 0;
    for (const auto& [ratio, offset, weight] : links_) {
      const Index other = ratio * bin + offset;
      if (other < 0 || other >= in_.shape[0]) continue;
      rows_[count] = in_.data + other * length;
      weights_[count++] = weight;
    }
    add_rows<false>(rows_.data(), weights_.data(), count, length, out);
  }

 private:
  const Envelopes& in_;
  const Links& links_;
  std::vector<const float*> rows_;
  std::vector<float> weights_;
};

Array pool(Array envelopes_array, Array weights_array, bool squared, Index threads) {
  const auto in = view_envelopes<const float>(envelopes_array, "envelopes");
  const auto weights = view_weights(weights_array, in);
  const auto out = allocate<float>({in.shape[0], weights.shape[0], in.shape[2]});
  run_tasks(in.shape[0], threads, [&](Index bin) {
    (squared ? pool_bin<true> : pool_bin<false>)(in, weights, bin, out.second(bin));
  });
  return out.first;
}

Array smooth(Array envelopes_array, const Links& links, Index threads) {
  const auto in = view_envelopes<const float>(envelopes_array, "envelopes");
  const auto out = allocate<float>({in.shape[0], in.shape[1], in.shape[2]});
  run_workers(in.shape[0], threads, [&] {
    return [&, linker = Linker(in, links)](Index bin) mutable { linker.sum(bin, out.second(bin)); };
  });
  return out.first;
}

Array match(Array own_array, Array pooled_array, const Links& links, Index threads) {
  const auto own = view_envelopes<const float>(own_array, "own");
  const Index n_bins = own.shape[0], n_rows = own.shape[1], length = own.shape[2];
  const auto pooled = view_envelopes<const float>(pooled_array, "pooled", kAny, kAny, length);
  const Index n_groups = pooled.shape[1];
  const auto out = allocate<float>({n_groups, n_rows, n_bins});
  run_workers(n_bins, threads, [&] {
    return [&, linker = Linker(pooled, links),
            linked = Buffer<float>(n_groups * length)](Index bin) mutable {
      linker.sum(bin, linked.data());
      for (Index group = 0; group < n_groups; ++group) {
        const float* context = linked.data() + group * length;
        const float scale = 1 / std::sqrt(dot(context, context, length) + 1e-12f);
        for (Index row = 0; row < n_rows; ++row)
          *out.second(group, row, bin) = scale * dot(own(bin, row), context, length);
      }
    };
  });
  return out.first;
}

// Each group's amplitude, masked by its squared share of the power, summed over the bins.
Array activity(Array amplitudes_array, Array weights_array, Index threads) {
  constexpr Index kParts = 8;  // a fixed number, so that the sum does not depend on the threads
  const auto in = view_envelopes<const float>(amplitudes_array, "amplitudes");
  const auto weights = view_weights(weights_array, in);
  const Index n_groups = weights.shape[0], length = in.shape[2];
  Eigen::ArrayXXf parts = Eigen::ArrayXXf::Zero(n_groups * length, kParts);
  run_tasks(kParts, threads, [&](Index part) {
    Buffer<float> powers(n_groups * length);
    float* sums = parts.data() + part * parts.rows();
    for (Index bin = part; bin < in.shape[0]; bin += kParts) {
      pool_bin<true>(in, weights, bin, powers.data());
      for (Index t = 0; t < length; t += kLanes) {
        Lane total(1e-12f), squares(1e-24f);
        for (Index group = 0; group < n_groups; ++group) {
          const Lane power = load(powers.data() + group * length + t);
          total += power;
          squares = xsimd::fma(power, power, squares);
        }
        const Lane scale = total * xsimd::rsqrt(total * squares + Lane(1e-36f));
        for (Index at = t; at < n_groups * length; at += length)
          xsimd::fma(load(powers.data() + at), scale, load(sums + at)).store_unaligned(sums + at);
      }
    }
  });
  const auto out = allocate<float>({n_groups, length});
  Eigen::Map<Eigen::ArrayXf>(out.second.data, parts.rows()) = parts.rowwise().sum();
  return out.first;
}

// How far each row's share of its bin's power is above the rows' mean share, as a unit vector with
// zero mean over the frames.
Array contrasts(Array amplitudes_array, Index n_frames, Index threads) {
  constexpr float kPause = 0.05f;  // of the mean power: in a pause no row leads
  const auto in = view_envelopes<const float>(amplitudes_array, "amplitudes");
  const Index n_rows = in.shape[1], length = in.shape[2];
  require(n_frames >= 1 && n_frames <= length, "the number of frames is out of range");
  const auto out = allocate<float>({in.shape[0], n_rows, length});
  Buffer<float> ones(length, 0.f);
  std::fill_n(ones.begin(), n_frames, 1.f);
  run_tasks(in.shape[0], threads, [&](Index bin) {
    const float* amplitudes = in(bin);
    float* rows = out.second(bin);
    for (Index t = 0; t < length; t += kLanes) {
      Lane total(0.f);
      for (Index at = t; at < n_rows * length; at += length)
        total = xsimd::fma(load(amplitudes + at), load(amplitudes + at), total);
      const Lane mean = total * Lane(1.f / n_rows);
      const Lane inverse = Lane(1.f) / (total + Lane(kPause * n_rows));
      for (Index at = t; at < n_rows * length; at += length)
        (xsimd::fms(load(amplitudes + at), load(amplitudes + at), mean) * inverse)
            .store_unaligned(rows + at);
    }
    for (float* row = rows; row < rows + n_rows * length; row += length) {
      const float sum = dot(row, ones.data(), length), mean = sum / n_frames;
      const float scale = 1 / std::sqrt(std::max(dot(row, row, length) - sum * mean, 1e-6f));
      const float* terms[] = {row, ones.data()};
      const float factors[] = {scale, -mean * scale};
      add_rows<false>(terms, factors, 2, length, row);
    }
  });
  return out.first;
}

// a b^T. BLAS would bring threads of its own, and results that depend on their number.
Array inner(Array a_array, Array b_array, Index threads) {
  using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  constexpr Index kRows = 256;
  const auto a = view<const float>(a_array, "a", {kAny, kAny});
  const auto b = view<const float>(b_array, "b", {kAny, a.shape[1]});
  const Index length = a.shape[1];
  const auto out = allocate<float>({a.shape[0], b.shape[0]});
  Eigen::Map<Matrix> product(out.second.data, a.shape[0], b.shape[0]);
  const Index down = (a.shape[0] + kRows - 1) / kRows, across = (b.shape[0] + kRows - 1) / kRows;
  const bool symmetric = a.data == b.data && a.shape == b.shape;
  run_tasks(down * across, threads, [&](Index task) {
    const Index i = task / across * kRows, j = task % across * kRows;
    if (symmetric && j < i) return;
    const Index height = std::min(kRows, a.shape[0] - i), width = std::min(kRows, b.shape[0] - j);
    auto block = product.block(i, j, height, width);
    if (a.shape[0] <= 8 && length % kFramePad == 0) {  // too thin to repay Eigen's packing
      for (Index column = 0; column < width; ++column)
        for (Index row = 0; row < height; ++row)
          block(row, column) = dot(a(i + row), b(j + column), length);
    } else {
      block.noalias() = Eigen::Map<const Matrix>(a(i), height, length) *
                        Eigen::Map<const Matrix>(b(j), width, length).transpose();
    }
    if (symmetric && j > i) product.block(j, i, width, height) = block.transpose();
  });
  return out.first;
}

const Bindings bindings([](py::module_& core) {
  core.def("pool", &pool, "envelopes"_a, "weights"_a, "squared"_a, "threads"_a = 1);
  core.def("smooth", &smooth, "envelopes"_a, "links"_a, "threads"_a = 1);
  core.def("match", &match, "own"_a, "pooled"_a, "links"_a, "threads"_a = 1);
  core.def("activity", &activity, "amplitudes"_a, "weights"_a, "threads"_a = 1);
  core.def("contrasts", &contrasts, "amplitudes"_a, "n_frames"_a, "threads"_a = 1);
  core.def("inner", &inner, "a"_a, "b"_a, "threads"_a = 1);
});

}  // namespace
}  // namespace unweave
