// From arguments to a report on the screen or in a file.
#pragma once

#include "api/oplens.h"
#include "cli/commands.h"

namespace oplens::cli {

// All throw Error.
SummaryOptions summary_options(const SummaryArguments& arguments);
ReportOptions report_options(const OutputArguments& output, const std::optional<std::string>& top,
                             int descriptor);
void deliver(std::string_view report, const OutputArguments& output);

void refuse_to_overwrite(const std::vector<std::string>& inputs, const std::string& output);
// The same for each of a command's outputs, no two of which may be one file.
void check_outputs(const std::vector<std::string>& inputs, const std::vector<std::string>& outputs);

Categories categories_from(const std::string& file);

Paths paths_of(const InputArguments& input);
void say_warnings(const std::vector<Warning>& warnings);

}  // namespace oplens::cli
