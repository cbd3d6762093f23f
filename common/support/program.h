#pragma once

#include <boost/program_options/options_description.hpp>
#include <boost/program_options/variables_map.hpp>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "common/support/resources.h"

namespace sigmaq {

namespace options = boost::program_options;

enum ExitStatus { kExitSuccess = 0, kExitFailure = 1, kExitBadInput = 2, kExitNotConverged = 3 };

std::string_view version();

// Runs a program's body, and turns what it throws into one line on standard error and an exit status.
int run_program(std::string_view name, const std::function<int()>& body);

// Adds --help and --version; returns nothing when it has answered one of them. `arguments` excludes the
// program's name. A bare word is stored under the name `positional`, or a list of them if it ends in "...".
std::optional<options::variables_map> parse_options(std::span<char* const> arguments, std::string_view usage,
                                                    options::options_description described,
                                                    const char* positional = nullptr);

// --threads and --memory.
void add_resource_options(options::options_description& described);
Resources chosen_resources(const options::variables_map& given, Resources defaults = allowed_resources());

}  // namespace sigmaq
