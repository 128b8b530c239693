// If, Loop and Scan: which of their subgraphs count, and how often.
#include <algorithm>

#include "models/onnx/evaluator.h"

namespace oplens::onnx {
namespace {

// Exporters write a `while` loop as a `for` loop of the largest integer.
constexpr std::int64_t kEndless = INT32_MAX;
// Throwing and describing an error takes as long as several nodes do.
constexpr std::size_t kStepsOfAFailure = 8;

bool is_true(const Tensor& tensor) {
  return tensor.numbers && tensor.numbers->size() == 1 && tensor.numbers->front() != 0;
}

// The same memory, with contents that differ from trip to trip.
Tensor varying(Tensor tensor) {
  tensor.numbers = nullptr;
  tensor.items = nullptr;
  tensor.origin = Origin::Data;
  return tensor;
}

const Graph& subgraph(const Node& node, std::string_view name) {
  const Attribute* attribute = node.find(name);
  if (attribute == nullptr || !attribute->graph) {
    throw Unknowable{.depends_on_data = false};
  }
  return *attribute->graph;
}

}  // namespace

// NOLINTBEGIN(misc-no-recursion): nesting is limited
void Evaluator::run_subgraphs(Step& step) {
  if (step.node.op == "If") {
    branch(step);
  } else if (step.node.op == "Loop") {
    loop(step);
  } else {
    scan(step);
  }
}

// Negative for a branch that cannot take these shapes.
double Evaluator::try_branch(const Graph& graph) {
  const Builder::Mark mark = builder_.mark();
  double flops = -1;
  ++trials_;
  try {
    run(graph, {});
    flops = builder_.flops_since(mark);
  } catch (const NodeError&) {
    spend(kStepsOfAFailure);
  }
  --trials_;
  builder_.undo_since(mark);
  return flops;
}

void Evaluator::branch(Step& step) {
  const Graph& then_graph = subgraph(step.node, "then_branch");
  const Graph& else_graph = subgraph(step.node, "else_branch");
  bool takes_then = is_true(step.in(0));
  if (!step.in(0).numbers) {
    doubt(Doubt::Branch, step.node.name);
    takes_then = try_branch(then_graph) >= try_branch(else_graph);
  }
  for (std::size_t at = 0; const Tensor& output : run(takes_then ? then_graph : else_graph, {})) {
    // Had the other branch run, the contents would differ.
    step.pass_on(at++, step.in(0).numbers ? output : varying(output));
  }
}

Tensor Evaluator::scalar(const Node& node, Element element, std::optional<double> number) {
  Tensor tensor{element};
  if (number) {
    set_numbers(tensor, {*number});
  }
  builder_.give_slot(tensor, node.name + "/trip", Storage::Weight);
  return tensor;
}

// The results that are carried to the next trip, and then those that are stacked.
void Evaluator::finish_loop(Step& step, std::span<const Tensor> carried, std::span<const Tensor> results,
                            std::optional<std::int64_t> trips) {
  require(results.size() >= carried.size(), "its body has too few outputs");
  bool is_steady = true;
  for (std::size_t at = 0; at < carried.size(); ++at) {
    is_steady = is_steady && carried[at].shape == results[at].shape;
  }
  if (!is_steady) {
    doubt(Doubt::GrowingLoop, step.node.name);
  }
  const Shape axes = step.list("scan_output_axes");
  for (std::size_t at = 0; at < std::min(results.size(), step.node.outputs.size()); ++at) {
    const Tensor& result = results[at];
    Work work{.inputs = {result},
              .outputs = {as_declared(step.node.outputs[at])},
              .part = "stack",
              .first_output = at};
    if (is_steady && result.is_known() && at < carried.size()) {
      step.pass_on(at, varying(result));
      continue;
    }
    if (is_steady && result.is_known() && trips) {
      Shape shape = result.shape;
      const std::size_t axis = axis_in(axes.empty() ? 0 : axes.at(at - carried.size()), result.rank() + 1);
      shape.insert(shape.begin() + static_cast<std::ptrdiff_t>(axis), *trips);
      work.kind = OpKind::Copy;
      work.outputs = {{result.element, shape}};
    }
    step.emit(std::move(work));
  }
}

// The body is evaluated once and counted for every trip.
void Evaluator::loop(Step& step) {
  const Node& node = step.node;
  const Graph& body = subgraph(node, "body");
  std::vector<Tensor> inputs{scalar(node, Element::I64, std::nullopt), scalar(node, Element::Bool, 1)};
  for (std::size_t at = 2; at < node.inputs.size(); ++at) {
    inputs.push_back(varying(step.in(at)));
  }
  const Builder::Mark mark = builder_.mark();
  const std::vector<Tensor> results = run(body, inputs);

  std::optional<std::int64_t> trips;
  if (step.has(0) && step.in(0).numbers && step.scalar(0) < kEndless) {
    trips = std::max<std::int64_t>(step.scalar(0), 0);
  }
  const bool runs_to_end = is_true(results.at(0)) ? !step.has(1) || is_true(step.in(1)) : !step.has(1);
  if (step.has(1) && step.in(1).numbers && !is_true(step.in(1))) {
    trips = 0;
  } else if (!trips || !runs_to_end) {
    doubt(trips ? Doubt::Bound : Doubt::Trips, node.name);
  }
  builder_.repeat_since(mark, trips.value_or(1));
  finish_loop(step, std::span(inputs).subspan(2), std::span(results).subspan(1), trips);
}

void Evaluator::scan(Step& step) {
  // Opset 8's had a batch axis and lengths.
  if (model_.opset == 8) {
    throw Unknowable{.depends_on_data = false};
  }
  std::vector<Tensor> inputs = step.inputs();
  const std::int64_t scanned = step.node.integer("num_scan_inputs", 0);
  require(scanned > 0 && scanned <= std::ssize(inputs), "it has nothing to scan");
  if (!std::ranges::all_of(inputs, &Tensor::is_known)) {
    throw Unknowable{};
  }
  std::ranges::transform(inputs, inputs.begin(), varying);
  const Shape axes = step.list("scan_input_axes", kNone, Shape(scanned));
  std::int64_t trips = 0;
  for (std::size_t at = 0; Tensor & input : std::span(inputs).last(scanned)) {
    const std::size_t axis = axis_in(axes.at(at++), input.rank());
    trips = input.shape[axis];
    input.shape.erase(input.shape.begin() + static_cast<std::ptrdiff_t>(axis));
  }
  const Builder::Mark mark = builder_.mark();
  const std::vector<Tensor> results = run(subgraph(step.node, "body"), inputs);
  builder_.repeat_since(mark, trips);
  finish_loop(step, std::span(inputs).first(inputs.size() - scanned), results, trips);
}
// NOLINTEND(misc-no-recursion)

}  // namespace oplens::onnx
