#include "master/qmc/run_directory.h"

#include <algorithm>
#include <cmath>
#include <fstream>

#include "common/cli/progress.h"
#include "common/support/atomic_file.h"
#include "common/support/errors.h"

namespace sigmaq {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kLogName = "sigmaq.blocks", kTrialName = "sigmaq.trial",
                           kPoolName = "sigmaq.walkers";
constexpr std::size_t kRecordsOfAFrame = 4096;

fs::path log_in_new_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) throw InputError("cannot keep a run in {}: {}", folder.string(), error.message());
  return folder / kLogName;
}

// For what has its checksum and yet makes no sense.
auto decoded(const fs::path& file, const auto& decode) {
  try {
    return decode();
  } catch (const std::runtime_error& error) {
    throw InputError("{}: damaged: {}", file.string(), error.what());
  }
}

}  // namespace

std::vector<fs::path> files_of_run(const fs::path& folder) {
  return {folder / kLogName, folder / kTrialName, folder / kPoolName};
}

std::optional<StoredRun> StoredRun::open_if_begun(const fs::path& folder) {
  const fs::path log = folder / kLogName;
  if (std::error_code absent; !fs::exists(log, absent))
    throw InputError("{} is not the directory of a QMC run: {}", folder.string(),
                     absent ? absent.message() : fmt::format("there is no {}", log.string()));
  std::optional<StoredRun> run;
  bool has_frames = false;
  read_log(log, [&](FrameType type, ByteView payload) {
    has_frames = true;
    if (type == FrameType::kSession)
      run = StoredRun(folder, decoded(log, [&] { return decode_session(payload); }).description);
    return !run;
  });
  if (has_frames && !run) throw InputError("{}: damaged: nothing says what its blocks sample", log.string());
  return run;
}

StoredRun StoredRun::open(const fs::path& folder) {
  std::optional<StoredRun> run = open_if_begun(folder);
  if (!run) throw Stopped("the run in {} has not begun to sample", folder.string());
  return std::move(*run);
}

Bytes StoredRun::trial_bytes() const {
  const fs::path path = folder_ / kTrialName;
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  if (error) throw InputError("cannot read {}: {}", path.string(), error.message());
  Bytes bytes(size);
  std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes));
  if (hash_of(bytes) != description_.trial)
    throw InputError("{}: damaged, or not the trial function of this run", path.string());
  return bytes;
}

qmc::TrialFunction StoredRun::trial() const {
  const Bytes bytes = trial_bytes();
  return decoded(folder_ / kTrialName, [&] { return qmc::decode_trial_function(bytes); });
}

std::vector<double> StoredRun::walkers() const {
  std::vector<double> walkers;
  try {
    read_log(folder_ / kPoolName, [&](FrameType type, ByteView payload) {
      ByteReader reader(payload);
      if (type == FrameType::kWalkers && reader.get<Hash>() == description_.trial)
        walkers = reader.get_array<double>();
      return false;
    });
  } catch (const std::runtime_error&) {
    return {};
  }
  return walkers;
}

StoredRun::Contents StoredRun::read(const std::function<void(std::vector<BlockRecord>)>& take) const {
  const fs::path log = folder_ / kLogName;
  Contents contents{{}, {0, 0, description_}};
  contents.extent = read_log(log, [&](FrameType type, ByteView payload) {
    if (type == FrameType::kBlocks)
      take(decoded(log, [&] { return decode_records(payload, description_.series.size()); }));
    if (type != FrameType::kSession) return true;
    const RunSession session = decoded(log, [&] { return decode_session(payload); });
    if (session.description.trial != description_.trial ||
        !difference(session.description, description_, true).empty())
      throw InputError("{}: damaged: it holds two different runs", log.string());
    if (session.number >= contents.latest.number) contents.latest = session;
    return true;
  });
  if (contents.extent.damaged != 0)
    show_note(fmt::format("note: {} has {} damaged bytes; the blocks in them are left out", log.string(),
                          contents.extent.damaged));
  return contents;
}

void StoredRun::require_same_as(const StoredRun& other, bool shares_directory) const {
  std::string differs = difference(description_, other.description_, shares_directory);
  if (differs.empty() && description_.trial != other.description_.trial) {
    const qmc::TrialFunction own = trial(), others = other.trial();
    differs = difference(own, others);
    if (differs.empty() && !have_same_jastrow(own, others)) {
      // The title says how the Jastrow factor was fitted.
      if (description_.title != other.description_.title)
        differs = "another Jastrow factor; start such runs with --jastrow-from the first";
      else if (shares_directory)
        differs = "another fit of the Jastrow factor; sigmaq qmc-result takes such runs together";
      else
        show_note(
            fmt::format("note: {} has another fit of the Jastrow factor than {}; the means are over both",
                        folder_.string(), other.folder_.string()));
    }
  }
  if (!differs.empty())
    throw InputError("{} cannot be combined with {}: it has {}", folder_.string(), other.folder_.string(),
                     differs);
}

void StoredRun::read_into(Ledger& ledger) const {
  std::vector<std::size_t> places;
  for (const QmcSeries& series : description_.series) places.push_back(ledger.include(series));
  read([&](std::vector<BlockRecord> records) {
    for (BlockRecord& record : records) {
      record.series = places[record.series];
      ledger.add(record);
    }
  });
}

RunDirectory::RunDirectory(const fs::path& folder)
    : folder_(folder), log_(log_in_new_folder(folder)), stored_(StoredRun::open_if_begun(folder)) {
  if (!stored_) {
    log_.continue_at(0);
    return;
  }
  for (const QmcSeries& series : stored_->description().series) ledger_.include(series);
  const StoredRun::Contents contents = stored_->read([&](const std::vector<BlockRecord>& records) {
    for (const BlockRecord& record : records) ledger_.add(record);
  });
  latest_session_ = contents.latest.number;
  log_.continue_at(contents.extent.sound);
}

void RunDirectory::append_session(const RunSession& session) {
  log_.append(FrameType::kSession, encode(session));
  log_.sync();
  latest_session_ = session.number;
}

void RunDirectory::begin(RunDescription description, ByteView trial) {
  write_atomically(folder_ / kTrialName, trial);
  description.trial = hash_of(trial);
  for (const QmcSeries& series : description.series) ledger_.include(series);
  append_session({0, 0, std::move(description)});
  stored_ = StoredRun::open(folder_);
}

std::uint64_t RunDirectory::add_session(std::uint64_t seed) {
  append_session({latest_session_ + 1, seed, stored_->description()});
  return latest_session_;
}

std::uint64_t RunDirectory::add(std::span<const BlockRecord> records) {
  std::vector<BlockRecord> fresh;
  std::ranges::copy_if(records, std::back_inserter(fresh),
                       [&](const BlockRecord& record) { return ledger_.add(record); });
  for (std::size_t first = 0; first < fresh.size(); first += kRecordsOfAFrame)
    log_.append(FrameType::kBlocks,
                encode(std::span(fresh).subspan(first, std::min(kRecordsOfAFrame, fresh.size() - first))));
  return fresh.size();
}

void RunDirectory::save_walkers(std::span<const double> walkers) const {
  ByteWriter payload;
  payload.put(stored_->description().trial);
  payload.put_array(walkers);
  write_atomically(folder_ / kPoolName, log_of_one_frame(FrameType::kWalkers, payload.take()));
}

RunDirectory::Merged RunDirectory::merge(const StoredRun& other) {
  if (!stored_) begin(other.description(), other.trial_bytes());
  other.require_same_as(*stored_, true);
  // First, so that a merge that is cut short leaves no block whose stream a later session could repeat.
  const RunSession latest = other.read([](const std::vector<BlockRecord>& /*records*/) {}).latest;
  if (latest.number > latest_session_) append_session({latest.number, latest.seed, stored_->description()});
  Merged merged;
  other.read([&](const std::vector<BlockRecord>& records) {
    const std::size_t added = add(records);
    merged.added += added;
    merged.repeated += records.size() - added;
  });
  log_.sync();
  if (stored_->walkers().empty()) save_walkers(other.walkers());
  return merged;
}

}  // namespace sigmaq
