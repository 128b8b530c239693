// Predictions, and the catalogues that they draw on.
#include <nanobind/stl/map.h>

#include "api/analyze.h"
#include "bindings.h"

namespace oplens::python {
namespace {

using Words = std::vector<std::string>;
using Size = std::optional<std::int64_t>;

struct OpenRecording {
  std::shared_ptr<const Recording> recording;
};

struct AnalysisReport : Report {
  std::shared_ptr<const std::vector<Prediction>> predictions;
};

OpenRecording recording_of_run(const OpenRun& open, const std::optional<std::filesystem::path>& device) {
  return {recording_of(*open.run, open.name,
                       device ? std::optional(load_device(device->string())) : std::nullopt)};
}

Configuration configuration_of(const std::string& runtime, const std::string& backend,
                               const std::string& layout, std::optional<bool> flash_attention, Size batch,
                               Size image_size, Size sequence_length,
                               const std::map<std::string, std::int64_t>& dimensions, Size prompt,
                               Size generate, Size context,
                               const std::optional<OpenRecording>& calibrate_from) {
  return {.runtime = runtime,
          .layout = layout,
          .backend = backend,
          .flash_attention = flash_attention,
          .sizes = {.batch = batch,
                    .image_size = image_size,
                    .sequence_length = sequence_length,
                    .dimensions = dimensions},
          .prompt = prompt,
          .generate = generate,
          .context = context,
          .calibration = calibrate_from ? calibrate_from->recording : nullptr};
}

AnalysisReport analysis_report(const Paths& models, const std::vector<OpenRecording>& recordings,
                               const Paths& hardware, const Words& precisions, const Configuration& shared,
                               const std::string& analysis) {
  AnalyzeRequest request{.models = {models.begin(), models.end()},
                         .hardware = {hardware.begin(), hardware.end()},
                         .precisions = precisions,
                         .shared = shared,
                         .analysers = parse_analysers(analysis)};
  for (const OpenRecording& open : recordings) {
    request.networks.push_back(open.recording);
  }
  const auto predictions = std::make_shared<const std::vector<Prediction>>(analyze(request));
  const auto render_it = [predictions](const ReportOptions& report) {
    PredictionReportOptions own;
    if (report.format == Format::Html) {
      own.plots = plots_of(*predictions, predictions->size() == 1 ? plot_kinds() : Words{"roofline"}, {},
                           own.top_consumers);
    }
    return render(*predictions, own, report);
  };
  return {{render_it}, predictions};
}

OpenRun predicted_run(const AnalysisReport& report, std::size_t index) {
  const Prediction& prediction = report.predictions->at(index);
  return {.run = std::make_shared<const Run>(run_of(prediction)),
          .name = prediction.setup.asked.model_name + " on " + prediction.setup.device().name};
}

}  // namespace

void bind_predictions(nb::module_& module) {
  bind_opaque<OpenRecording>(module, "RecordedOps");
  module.def("recording_of", recording_of_run, nb::arg("run"), nb::arg("device").none(), Unlocked());
  module.def(
      "open_recording",
      [](const std::filesystem::path& source) { return OpenRecording{open_recording(source.string())}; },
      Unlocked());

  bind_opaque<Configuration>(module, "Configuration");
  module.def("configuration", configuration_of, nb::arg("runtime") = "", nb::arg("backend") = "",
             nb::arg("layout") = "", nb::arg("flash_attention") = nb::none(),
             nb::arg("batch_size") = nb::none(), nb::arg("image_size") = nb::none(),
             nb::arg("seq_len") = nb::none(), nb::arg("dims") = nb::dict(), nb::arg("prompt") = nb::none(),
             nb::arg("generate") = nb::none(), nb::arg("context") = nb::none(),
             nb::arg("calibrate_from") = nb::none(), Unlocked());

  nb::class_<AnalysisReport, Report>(module, "Analysis").def("run", predicted_run, Unlocked());
  module.def("analyze", analysis_report, Unlocked());

  module.def(
      "models",
      [] {
        return Report{[rows = list_models()](const ReportOptions& report) { return render(rows, report); }};
      },
      Unlocked());
  module.def("devices", [] {
    return Report{[](const ReportOptions& report) { return render(device_catalogue(), report); }};
  });
}

}  // namespace oplens::python
