// One pass over a graph, node by node, for one choice of sizes.
#pragma once

#include <set>

#include "models/onnx/dimensions.h"
#include "models/onnx/step.h"

namespace oplens::onnx {

// An Error that already says which node it is about.
class NodeError : public Error {
 public:
  using Error::Error;
};

// What a warning will say of a node or an input.
enum class Doubt : std::uint8_t { UnknownOp, UnknownInput, DataShape, Branch, Trips, Bound, GrowingLoop };

class Evaluator {
 public:
  // `fixed_batch` is the file's own, where the binding has another.
  Evaluator(const Model& model, const Binding& binding, std::optional<std::int64_t> fixed_batch)
      : model_(model), binding_(binding), fixed_batch_(fixed_batch), tensors_(model.symbols.size()) {}

  Instance run() &&;

 private:
  // evaluate.cpp
  void doubt(Doubt kind, std::string name);
  void feed(const Symbol& input, const Shape& shape, Tensor& tensor);
  std::vector<Tensor> run(const Graph& graph, const std::vector<Tensor>& inputs);
  [[nodiscard]] std::string described(const Node& node, std::string_view problem) const;
  void run(const Node& node);
  void spend(std::size_t steps);
  void apply_rule(Step& step);
  void reshape_with_new_batch(Step& step, Rule reshape, std::int64_t old_batch);
  [[nodiscard]] Tensor as_declared(SymbolId id) const;
  void emit_unknown(Step& step);

  // control_flow.cpp
  void run_subgraphs(Step& step);
  double try_branch(const Graph& graph);
  void branch(Step& step);
  Tensor scalar(const Node& node, Element element, std::optional<double> number);
  void finish_loop(Step& step, std::span<const Tensor> carried, std::span<const Tensor> results,
                   std::optional<std::int64_t> trips);
  void loop(Step& step);
  void scan(Step& step);

  const Model& model_;
  const Binding& binding_;
  std::optional<std::int64_t> fixed_batch_;
  std::vector<Tensor> tensors_;  // by symbol
  Builder builder_;
  std::map<Doubt, std::set<std::string>> doubts_;
  std::size_t dependants_ = 0;
  std::size_t steps_ = 0;
  int trials_ = 0;  // branches being tried, whose doubts do not count
};

}  // namespace oplens::onnx
