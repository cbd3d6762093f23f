#pragma once

#include <boost/program_options/options_description.hpp>
#include <boost/program_options/variables_map.hpp>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "common/protocol/job_file.h"
#include "common/support/resources.h"

namespace sigmaq {

namespace options = boost::program_options;

enum ExitStatus { kExitSuccess = 0, kExitFailure = 1, kExitBadInput = 2, kExitNotConverged = 3 };

std::string_view version();

// Runs a program's body, and turns what it throws into one line on standard error and an exit status.
int run_program(std::string_view name, const std::function<int()>& body);

// For the time in which a program reads its files: there is nothing to save yet, and a read may block.
void exit_at_once_on_stop_signals();
// Catches SIGINT and SIGTERM, and returns the test of whether one has come.
std::function<bool()> catch_stop_signals();

// Adds --help and --version; returns nothing when it has answered one of them. `arguments` excludes the
// program's name. A bare word is stored under the name `positional`, or a list of them if it ends in "...".
std::optional<options::variables_map> parse_options(std::span<char* const> arguments, std::string_view usage,
                                                    options::options_description described,
                                                    const char* positional = nullptr);

// Every option's value is kept as text, for these to read. They give nothing for an option that is absent,
// and throw InputError for a value that they cannot read.
inline auto* value_named(const char* name) { return options::value<std::string>()->value_name(name); }
std::optional<std::string> text_option(const options::variables_map& given, const char* name);
std::optional<std::filesystem::path> path_option(const options::variables_map& given, const char* name);
// For int, std::uint64_t and double. A whole number may be written as 1e6 too.
template <class Number>
std::optional<Number> number_option(const options::variables_map& given, const char* name);
std::optional<std::size_t> memory_option(const options::variables_map& given, const char* name = "memory");
std::optional<Address> address_option(const options::variables_map& given, const char* name);

// --threads and --memory.
void add_resource_options(options::options_description& described);
void add_device_option(options::options_description& described);
Resources chosen_resources(const options::variables_map& given, Resources defaults = allowed_resources());

// --job-file and --connect.
void add_destination_options(options::options_description& described);
Destination chosen_destination(const options::variables_map& given);

}  // namespace sigmaq
