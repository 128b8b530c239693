// From arguments to plots in the terminal and in files.
#pragma once

#include "cli/commands.h"
#include "report/plot/roofline_plot.h"

namespace oplens::cli {

// All throw Error.
plot::RooflineStyle roofline_style(const PlotArguments& arguments);
void check_plot_file(const std::string& file);

// Several plots get their keys in their names. Each is given its link, as seen from the report's folder.
void write_plots(std::vector<plot::Plot>& plots, const std::string& file, const OutputArguments& output);

}  // namespace oplens::cli
