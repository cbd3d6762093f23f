// sigmaq-toy master|slave [options]. TOY_FAULT and TOY_SLOWDOWN spoil this process's worker.
#include <fmt/format.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <numeric>
#include <thread>

#include "common/cli/program.h"
#include "common/cli/progress.h"
#include "common/net/process.h"
#include "common/support/stopwatch.h"
#include "master/remote/remote_executor.h"
#include "slave/command.h"

namespace sigmaq {
namespace {

struct ToyShape {
  std::uint64_t words_per_unit = 0;
  double seconds_per_unit = 0;
};

std::string variable(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);
  return value == nullptr ? otherwise : value;
}

Bytes pattern(std::size_t size, std::uint64_t seed) {
  Bytes bytes(size);
  for (std::size_t index = 0; index + 8 <= size; index += 4096) {
    const std::uint64_t word = seed + index;
    std::memcpy(&bytes[index], &word, 8);
  }
  return bytes;
}

// Word i of a round's result is its salt plus i, and the salt depends on every byte of the blob and the
// input.
bool counts_from(std::uint64_t first, ByteView result) {
  const std::span words(reinterpret_cast<const std::uint64_t*>(result.data()), result.size() / 8);
  return std::ranges::all_of(words, [&](std::uint64_t word) { return word == first++; });
}

class ToyWorker : public Worker {
 public:
  explicit ToyWorker(std::span<const ByteView> blobs)
      : shape_(ByteReader(blobs[0]).get<ToyShape>()), blob_hash_(hash_of(blobs[1])[0]) {
    if (fault_ == "unprepared") throw std::runtime_error("the toy cannot be prepared");
  }

  void begin_round(ByteView input) override { salt_ = blob_hash_ + hash_of(input)[0]; }

  std::size_t result_size(UnitRange units) const override {
    return 8 * (units.size() * shape_.words_per_unit - (fault_ == "short" ? 1 : 0));
  }

  void run(UnitRange units, std::span<std::byte> result) override {
    const std::chrono::duration<double> now = std::chrono::steady_clock::now().time_since_epoch();
    show_note(fmt::format("running {} {} at {:.6f}", units.first, units.last, now.count()));
    std::this_thread::sleep_for(
        std::chrono::duration<double>(slowdown_ * shape_.seconds_per_unit * units.size()));
    if (fault_ == "throw" || (fault_ == "throw-once" && tasks_++ == 0))
      throw std::runtime_error("the toy broke");
    if (fault_ == "crash") std::raise(SIGKILL);
    const std::span words(reinterpret_cast<std::uint64_t*>(result.data()), result.size() / 8);
    std::iota(words.begin(), words.end(),
              salt_ + units.first * shape_.words_per_unit + (fault_ == "wrong" ? 1 : 0));
  }

 private:
  std::string fault_ = variable("TOY_FAULT", "");
  double slowdown_ = std::stod(variable("TOY_SLOWDOWN", "1"));
  ToyShape shape_;
  std::uint64_t blob_hash_;
  std::uint64_t salt_ = 0;
  int tasks_ = 0;
};

std::unique_ptr<Worker> prepare_toy(std::string_view /*kind*/, std::span<const ByteView> blobs,
                                    const Resources& /*resources*/) {
  return std::make_unique<ToyWorker>(blobs);
}

void run_toy_job(Executor& executor, const options::variables_map& given, std::uint64_t seed) {
  const auto number = [&](const char* name) { return given[name].as<std::size_t>(); };
  const ToyShape shape{number("unit-bytes") / 8, given["unit-seconds"].as<double>()};
  ByteWriter header;
  header.put(shape);
  JobDefinition job{"toy", {header.take()}};
  const std::uint64_t blob_hash = hash_of(job.blobs.emplace_back(pattern(number("blob-bytes"), seed)))[0];
  executor.start_job(std::move(job), {1, std::size_t(1) << 30}, prepare_toy);

  Round round;
  for (std::size_t unit = 0; unit <= number("units"); ++unit)
    round.result_offsets.push_back(unit * shape.words_per_unit * 8);
  Bytes result(round.result_offsets.back());
  for (std::size_t index = 1; index <= number("rounds"); ++index) {
    round.input = pattern(number("input-bytes"), seed + index);
    const std::uint64_t salt = blob_hash + hash_of(round.input)[0];
    round.is_plausible = [&](UnitRange units, ByteView slice) {
      return counts_from(salt + units.first * shape.words_per_unit, slice.first(8));
    };
    const Stopwatch watch;
    executor.run_round(round, result);
    const double seconds = watch.seconds();
    if (!counts_from(salt, result)) throw std::logic_error("THE RESULT IS WRONG");
    show_note(fmt::format("round {} took {:.6f}", index, seconds));
  }
}

int toy_master(std::span<char* const> arguments) {
  options::options_description described;
  described.add_options()("job-file", options::value<std::string>()->required(), "")("no-local-work", "")(
      "unit-seconds", options::value<double>()->default_value(0), "");
  for (const auto& [name, value] : {std::pair{"jobs", 1},
                                    {"rounds", 3},
                                    {"units", 64},
                                    {"unit-bytes", 64},
                                    {"blob-bytes", 1000},
                                    {"input-bytes", 100}})
    described.add_options()(name, options::value<std::size_t>()->default_value(value), "");
  const auto given = parse_options(arguments, "", described).value();
  const auto executor = make_remote_executor({.job_file = path_option(given, "job-file").value(),
                                              .local_work = given.count("no-local-work") == 0,
                                              .title = "toy",
                                              .monitor = terminal_monitor(catch_stop_signals())});
  for (std::size_t job = 0; job < given["jobs"].as<std::size_t>(); ++job)
    run_toy_job(*executor, given, random_id());
  return kExitSuccess;
}

}  // namespace
}  // namespace sigmaq

int main(int count, char** words) {
  return sigmaq::run_program("sigmaq-toy", [&] {
    if (count < 2) throw std::runtime_error("say master or slave");
    const std::string_view role = words[1];
    const std::span<char* const> arguments(words + 2, words + count);
    if (role == "slave") return sigmaq::slave_command(arguments, sigmaq::prepare_toy);
    return sigmaq::toy_master(arguments);
  });
}
