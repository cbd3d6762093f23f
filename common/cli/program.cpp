#include "common/cli/program.h"

#include <unistd.h>

#include <atomic>
#include <boost/lexical_cast/try_lexical_convert.hpp>
#include <boost/program_options/parsers.hpp>
#include <boost/program_options/positional_options.hpp>
#include <cmath>
#include <csignal>
#include <iostream>
#include <new>

#include "common/cli/progress.h"
#include "common/support/errors.h"
#include "common/support/memory_budget.h"

namespace sigmaq {

std::string_view version() { return SIGMAQ_VERSION; }

int run_program(std::string_view name, const std::function<int()>& body) {
  const auto fail = [&](std::string_view cause, ExitStatus status) {
    show_note(fmt::format("{}: {}", name, cause));
    return status;
  };
  // A file that passes `ulimit -f` must be an error like any other.
  std::signal(SIGXFSZ, SIG_IGN);
  share_one_heap_under_ulimit();
  try {
    return body();
  } catch (const InputError& error) {
    return fail(error.notice().text(as_option), kExitBadInput);
  } catch (const OverBudget& error) {
    return fail(error.notice().text(as_option), kExitBadInput);
  } catch (const options::error& error) {
    return fail(fmt::format("{} (see --help)", error.what()), kExitBadInput);
  } catch (const Stopped& stop) {
    return fail(stop.notice().text(as_option), kExitNotConverged);
  } catch (const std::bad_alloc&) {
    return fail("out of memory", kExitFailure);
  } catch (const std::exception& error) {
    return fail(error.what(), kExitFailure);
  }
}

void exit_at_once_on_stop_signals() {
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, [](int) { _exit(kExitNotConverged); });
}

std::function<bool()> catch_stop_signals() {
  static std::atomic<bool> caught = false;  // a handler can reach nothing but a static
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, [](int) { caught = true; });
  std::signal(SIGPIPE, SIG_IGN);
  return [] { return caught.load(); };
}

std::optional<options::variables_map> parse_options(std::span<char* const> arguments, std::string_view usage,
                                                    options::options_description described,
                                                    const char* positional) {
  described.add_options()("help,h", "show this help")("version", "show the version");
  options::options_description all;
  all.add(described);
  options::positional_options_description words;
  if (positional != nullptr && std::string_view(positional).ends_with("...")) {
    all.add_options()(positional, options::value<std::vector<std::string>>());
    words.add(positional, -1);
  } else if (positional != nullptr) {
    all.add_options()(positional, options::value<std::string>());
    words.add(positional, 1);
  }
  // Abbreviations would break users' scripts whenever a new option shares their prefix.
  const int style = options::command_line_style::unix_style & ~options::command_line_style::allow_guessing;
  options::command_line_parser parser(std::vector<std::string>(arguments.begin(), arguments.end()));
  options::variables_map given;
  options::store(parser.options(all).positional(words).style(style).run(), given);
  if (given.count("help") != 0) {
    std::cout << usage << "\n\n" << described;
    return std::nullopt;
  }
  if (given.count("version") != 0) {
    std::cout << "sigmaq " << version() << '\n';
    return std::nullopt;
  }
  options::notify(given);
  return given;
}

std::optional<std::string> text_option(const options::variables_map& given, const char* name) {
  return given.count(name) != 0 ? std::optional(given[name].as<std::string>()) : std::nullopt;
}

std::optional<std::filesystem::path> path_option(const options::variables_map& given, const char* name) {
  const std::optional<std::string> typed = text_option(given, name);
  if (typed == "") throw InputError("--{} names no file", name);
  return typed;
}

template <class Number>
std::optional<Number> number_option(const options::variables_map& given, const char* name) {
  const std::optional<std::string> typed = text_option(given, name);
  if (!typed) return std::nullopt;
  // Wide enough for every 64-bit number.
  std::conditional_t<std::is_integral_v<Number>, long double, Number> number = 0;
  if (!boost::conversion::try_lexical_convert(*typed, number))
    throw InputError("--{} is '{}', but must be a number", name, *typed);
  using Limits = std::numeric_limits<Number>;
  if (std::is_integral_v<Number> &&
      !(number == std::floor(number) && number >= Limits::min() && number <= Limits::max()))
    throw InputError("--{} is '{}', but must be a whole number from {} to {}", name, *typed, 0,
                     Limits::max());
  return Number(number);
}

template std::optional<int> number_option(const options::variables_map&, const char*);
template std::optional<std::uint64_t> number_option(const options::variables_map&, const char*);
template std::optional<double> number_option(const options::variables_map&, const char*);

std::optional<std::size_t> memory_option(const options::variables_map& given, const char* name) {
  const std::optional<std::string> typed = text_option(given, name);
  return typed ? std::optional(parse_bytes(*typed)) : std::nullopt;
}

std::optional<Address> address_option(const options::variables_map& given, const char* name) {
  const std::optional<std::string> typed = text_option(given, name);
  return typed ? std::optional(Address::parse(*typed)) : std::nullopt;
}

void add_resource_options(options::options_description& described) {
  described.add_options()  //
      ("threads", value_named("T"), "threads (default: the cores allowed)")(
          "memory", value_named("8G"),
          "memory limit (default: what the machine, cgroup or batch job allows)");
}

void add_device_option(options::options_description& described) {
  described.add_options()("device", value_named("auto|cpu|gpu"),
                          "where to solve (default: on a GPU, where that pays)");
}

Resources chosen_resources(const options::variables_map& given, Resources defaults) {
  defaults.threads = number_option<int>(given, "threads").value_or(defaults.threads);
  defaults.memory = memory_option(given).value_or(defaults.memory);
  require_range({"threads"}, defaults.threads, 1, kMostThreads);
  return defaults;
}

void add_destination_options(options::options_description& described) {
  described.add_options()                                                                              //
      ("job-file", value_named("F")->required(), "the address and keys that sigmaq-taskserver wrote")  //
      ("connect", value_named("HOST:PORT"), "a tunnel to go through (default: the job file's address)");
}

Destination chosen_destination(const options::variables_map& given) {
  return {.job_file = path_option(given, "job-file").value(), .connect = address_option(given, "connect")};
}

}  // namespace sigmaq
