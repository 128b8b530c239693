// llama.cpp's recurrent mixers: Mamba, gated delta nets and short convolutions.
#include "models/language/llama_dialect.h"

namespace oplens::language {
namespace {

// FLOPs for each cell of a state and each token, as docs/cost-model.md gives them.
constexpr double kScanFlops = 5;
constexpr double kDeltaNetFlops = 7;

}  // namespace

Tensor LlamaDialect::sequence_slots() { return slots_ = slots_ ? slots_ : input("s_copy", kI32, {batch()}); }

// A causal convolution of each channel, continued from the last pass's tokens.
Tensor LlamaDialect::convolve(const Tensor& x, const Tensor& earlier, std::string_view stem) {
  const Tensor filters = weight(stem);
  const std::int64_t channels = x.width();
  const Axes remembered{batch(), channels, std::max<std::int64_t>(filters.width() - 1, 1)};
  const Tensor all = concatenate(earlier.as(remembered), x.as({batch(), channels, tokens()}), "");
  emit_into({"CPY", Copy, "cache_r"}, {all.as(remembered)}, convolution_state());
  const Tensor result = emit({"SSM_CONV", Convolution}, {all, filters}, {rows(), channels});
  expect(filters && filters.inner(1) == channels);
  return add_bias(result, stem, "");
}

// ggml returns the new state after the outputs, in one tensor.
Tensor LlamaDialect::recurrence(std::string_view op_name, Inputs inputs, double flops_per_cell) {
  const StateSpace& sizes = model().state_space;
  const Tensor& state = recurrent_state();
  const Tensor both =
      emit({op_name, Recurrence}, inputs, {(rows() * sizes.inner) + (batch() * state.width())});
  last().op.state_flops = flops_per_cell * static_cast<double>(sizes.state);
  emit_into({"CPY", Copy, "cache_s"}, {both.as(state.shape)}, state);
  return both.as({rows(), sizes.inner});
}

Tensor LlamaDialect::mamba(const Tensor& x, const Tensor& earlier) {
  const StateSpace& sizes = model().state_space;
  const bool is_first_version = has("ssm_x");
  const std::int64_t selector = std::max<std::int64_t>(sizes.groups, 1) * sizes.state;
  const Tensor all = project(x, "ssm_in");
  const std::int64_t channels = sizes.inner + (is_first_version ? 0 : 2 * selector);
  expect(all.width() == sizes.inner + channels + (is_first_version ? 0 : sizes.heads));
  const Tensor convolved = silu(convolve(all.with_width(channels), earlier, "ssm_conv1d"));
  const Tensor sequence = convolved.with_width(sizes.inner);

  const Tensor selectors = is_first_version ? project(convolved, "ssm_x") : convolved;
  Tensor steps = (is_first_version ? selectors : all).with_width(sizes.heads);
  steps = is_first_version ? project(normalise(steps, "ssm_dt_norm"), "ssm_dt")
                           : add_bias(contiguous(steps), "ssm_dt", "");
  Tensor y = recurrence("SSM_SCAN",
                        {sequence, recurrent_state(), steps, weight("ssm_a"),
                         normalise(selectors.with_width(selector), "ssm_b_norm"),
                         normalise(selectors.with_width(selector), "ssm_c_norm"), sequence_slots()},
                        kScanFlops);
  const Tensor gate = contiguous(all.with_width(sizes.inner));
  y = map({"SWIGLU", GatedActivation}, {gate, add(y, times(sequence, weight("ssm_d")), "")});
  return project(normalise(y, "ssm_norm"), "ssm_out", "mamba_out");
}

Tensor LlamaDialect::delta_net(const Tensor& x, const Tensor& earlier) {
  const StateSpace& sizes = model().state_space;
  const Tensor projected = project(x, "attn_qkv");
  const Tensor all = silu(convolve(projected, earlier, "ssm_conv1d"), "conv_output_silu");
  const Tensor state = look_up(recurrent_state(), sequence_slots(), "");
  const Tensor keyed = all.as({rows(), sizes.groups, sizes.state});
  const Tensor queries = map({"L2_NORM", RmsNorm, "q_conv_predelta"}, {keyed});
  const Tensor keys = map({"L2_NORM", RmsNorm, "k_conv_predelta"}, {keyed});
  const Tensor both = has("ssm_ba") ? project(x, "ssm_ba").with_width(sizes.heads) : Tensor{};
  const Tensor rates = add_bias(both ? both : project(x, "ssm_alpha"), "ssm_dt", "");
  const Tensor decay = times(map({"SOFTPLUS", Activation, "a_softplus"}, {rates}), weight("ssm_a"), "gate");
  const Tensor beta = map({"SIGMOID", Activation, "beta_sigmoid"}, {both ? both : project(x, "ssm_beta")});
  Tensor y = recurrence("GATED_DELTA_NET", {all.with_width(sizes.inner), queries, keys, decay, beta, state},
                        kDeltaNetFlops);
  y = normalise(y, "ssm_norm");
  return project(times(y, silu(project(x, "attn_gate", "z"))), "ssm_out", "linear_attn_out");
}

Tensor LlamaDialect::short_convolution(const Tensor& x, const Tensor& earlier) {
  const Tensor third = project(x, "shortconv.in_proj").with_width(x.width());
  const Tensor convolved = convolve(times(third, third), earlier, "shortconv.conv");
  return project(times(third, convolved), "shortconv.out_proj");
}

Tensor LlamaDialect::recur(const Tensor& x) {
  const auto earlier = [&] { return look_up(convolution_state(), sequence_slots(), ""); };
  if (has("shortconv.conv")) {
    return short_convolution(x, earlier());
  }
  if (!recurrent_state() || !has("ssm_conv1d")) {
    return {};
  }
  if (has("attn_gate")) {
    return delta_net(x, earlier());
  }
  return has("ssm_d") ? mamba(x, earlier()) : Tensor{};
}

}  // namespace oplens::language
