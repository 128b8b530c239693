// What PyTorch writes beside a trace's events: its devices, its rank and its libraries' versions.
#pragma once

#include "importers/json/values.h"
#include "run/run.h"

namespace oplens {

// For each device id that the events use, its backend in the run.
using BackendsByDevice = std::map<std::string, std::uint32_t, std::less<>>;

void read_kineto_header(const json::Value& header, const BackendsByDevice& devices, Run& run);

}  // namespace oplens
