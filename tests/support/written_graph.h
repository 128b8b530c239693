// Small graphs, and a device of round numbers.
#pragma once

#include <algorithm>
#include <functional>

#include "predict/configuration.h"

namespace oplens {

// A graph that is written for each batch size.
class Written final : public Network {
 public:
  class Builder {
   public:
    std::uint32_t value(Shape shape, Storage storage) {
      workload.values.push_back({.tensor = {{"f32", 1, 4}, std::move(shape)}, .storage = storage});
      return static_cast<std::uint32_t>(workload.values.size() - 1);
    }

    std::uint32_t op(const std::string& name, OpKind kind, const std::vector<std::uint32_t>& reads,
                     Shape shape = {}) {
      const std::uint32_t result = value(
          shape.empty() ? workload.values[reads[0]].tensor.shape : std::move(shape), Storage::Activation);
      Workload::Node node{.name = name + std::to_string(workload.nodes.size()),
                          .op_name = name,
                          .op = {.kind = kind, .outputs = {workload.values[result].tensor}},
                          .reads = reads,
                          .writes = {result}};
      std::ranges::transform(reads, std::back_inserter(node.op.inputs),
                             [&](std::uint32_t read) { return workload.values[read].tensor; });
      workload.nodes.push_back(std::move(node));
      return result;
    }

    std::uint32_t linear(std::uint32_t input, std::int64_t columns) {
      const Shape shape = workload.values[input].tensor.shape;
      return op("MatMul", OpKind::MatMul, {input, value({shape[1], columns}, Storage::Weight)},
                {shape[0], columns});
    }

    Workload workload;
  };
  using Write = std::function<void(Builder&, std::int64_t)>;

  explicit Written(Write write) : write_(std::move(write)) {}
  [[nodiscard]] const NetworkFacts& facts() const override { return facts_; }
  [[nodiscard]] Instance instantiate(const Sizes& sizes) const override {
    Builder builder;
    write_(builder, sizes.batch.value_or(1));
    builder.workload.values.back().is_output = true;
    return {.workload = std::move(builder.workload), .batch = sizes.batch.value_or(1)};
  }

 private:
  Write write_;
  NetworkFacts facts_{.name = "written", .format = "ONNX", .precision = "fp32"};
};

// 1 TFLOP/s in fp32, 4 in fp16, 100 GB/s, 10 units, 1 GiB and 100 W.
inline Configuration on_round_device(Written::Write write, const std::string& runtime,
                                     std::int64_t batch = 1) {
  Device device{.name = "Round",
                .architecture = "ampere",
                .bandwidth_gbps = 100,
                .memory_gb = 1,
                .units = 10,
                .tdp_w = 100};
  device.tflops[static_cast<std::size_t>(Arithmetic::Float)] = 1;
  device.tflops[static_cast<std::size_t>(Arithmetic::Fp16)] = 4;
  return {.network = std::make_shared<Written>(std::move(write)),
          .device = device,
          .runtime = runtime,
          .sizes = {.batch = batch}};
}

inline void one_product(Written::Builder& graph, std::int64_t batch) {
  graph.linear(graph.value({batch, 1000}, Storage::Input), 1000);
}

}  // namespace oplens
