#include "common/support/program.h"

#include <boost/program_options/parsers.hpp>
#include <boost/program_options/positional_options.hpp>
#include <iostream>
#include <new>

#include "common/support/errors.h"
#include "common/support/progress.h"

namespace sigmaq {

std::string_view version() { return SIGMAQ_VERSION; }

int run_program(std::string_view name, const std::function<int()>& body) {
  const auto fail = [&](std::string_view cause, ExitStatus status) {
    show_note(fmt::format("{}: {}", name, cause));
    return status;
  };
  try {
    return body();
  } catch (const InputError& error) {
    return fail(error.what(), kExitBadInput);
  } catch (const options::error& error) {
    return fail(fmt::format("{} (see --help)", error.what()), kExitBadInput);
  } catch (const Stopped& stop) {
    return fail(stop.what(), kExitNotConverged);
  } catch (const std::bad_alloc&) {
    return fail("out of memory", kExitFailure);
  } catch (const std::exception& error) {
    return fail(error.what(), kExitFailure);
  }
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

void add_resource_options(options::options_description& described) {
  described.add_options()  //
      ("threads", options::value<int>()->value_name("T"), "threads (default: the cores allowed)")(
          "memory", options::value<std::string>()->value_name("8G"),
          "memory limit (default: what the machine, cgroup or batch job allows)");
}

Resources chosen_resources(const options::variables_map& given, Resources defaults) {
  if (given.count("threads") != 0) defaults.threads = given["threads"].as<int>();
  if (given.count("memory") != 0) defaults.memory = parse_bytes(given["memory"].as<std::string>());
  if (defaults.threads < 1 || defaults.threads > kMostThreads)
    throw InputError("--threads is {}, but must be from 1 to {}", defaults.threads, kMostThreads);
  return defaults;
}

}  // namespace sigmaq
