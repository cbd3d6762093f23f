#pragma once

#include <string>

#include "master/driver/calculation.h"

namespace sigmaq {

std::string text_report(const Calculation& calculation, const Result& result);
std::string json_report(const Calculation& calculation, const Result& result);

std::string text_info(const Calculation& calculation, const MemoryPlan& memory, const Resources& resources);
std::string json_info(const Calculation& calculation, const MemoryPlan& memory, const Resources& resources);

}  // namespace sigmaq
