#include "master/qmc/run_directory.h"

#include <algorithm>
#include <fstream>

#include "common/support/atomic_file.h"

namespace sigmaq {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kRecordsOfAFrame = 4096;

struct StoredPool {
  Hash trial{};
  std::vector<double> walkers;

  static auto fields(auto& m) { return std::tie(m.trial, m.walkers); }
};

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

RunSession session_in(ByteView payload) {
  auto session = ByteReader(payload).get<RunSession>();
  check(session.description);
  return session;
}

std::vector<BlockRecord> records_in(ByteView payload, std::size_t series) {
  std::vector<BlockRecord> records;
  for (ByteReader reader(payload); !reader.is_at_end();) records.push_back(reader.get<BlockRecord>());
  for (const BlockRecord& record : records) check(record, series);
  return records;
}

}  // namespace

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
      run = StoredRun(folder, decoded(log, [&] { return session_in(payload); }).description);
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

qmc::TrialFunction StoredRun::trial() const {
  const fs::path path = folder_ / kTrialName;
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  if (error) throw InputError("cannot read {}: {}", path.string(), error.message());
  Bytes bytes(size);
  std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes));
  if (hash_of(bytes) != description_.trial)
    throw InputError("{}: damaged, or not the trial function of this run", path.string());
  return decoded(path, [&] { return qmc::decode_trial_function(bytes); });
}

std::vector<double> StoredRun::walkers() const try {
  StoredPool pool;
  read_log(folder_ / kPoolName, [&](FrameType type, ByteView payload) {
    if (type == FrameType::kWalkers) ByteReader(payload).get(pool);
    return false;
  });
  return pool.trial == description_.trial ? pool.walkers : std::vector<double>();
} catch (const std::runtime_error&) {
  return {};
}

StoredRun::Contents StoredRun::read(const std::function<void(std::vector<BlockRecord>)>& take,
                                    const Monitor& monitor) const {
  const fs::path log = folder_ / kLogName;
  Contents contents{{}, {0, 0, description_}};
  contents.extent = read_log(log, [&](FrameType type, ByteView payload) {
    monitor.stop_if_requested();
    if (type == FrameType::kBlocks)
      take(decoded(log, [&] { return records_in(payload, description_.series.size()); }));
    if (type != FrameType::kSession) return true;
    const RunSession session = decoded(log, [&] { return session_in(payload); });
    if (hash_of_values(session.description) != hash_of_values(description_))
      throw InputError("{}: damaged: it holds two different runs", log.string());
    if (session.number >= contents.latest.number) contents.latest = session;
    return true;
  });
  if (contents.extent.damaged != 0)
    monitor.note({"note: {} has {} damaged bytes; the blocks in them are left out", log.string(),
                  contents.extent.damaged});
  return contents;
}

void StoredRun::require_same_as(const StoredRun& other, bool shares_directory, const Monitor& monitor) const {
  Differences differences;
  differences.compare(description_, other.description_, shares_directory);
  if (differences.empty() && description_.trial != other.description_.trial) {
    const qmc::TrialFunction own = trial(), others = other.trial();
    differences.compare(own, others);
    if (differences.empty() && !have_same_jastrow(own, others)) {
      // The title says how the Jastrow factor was fitted.
      if (description_.title != other.description_.title)
        differences.add(
            {"another Jastrow factor; start such runs with {} the first", Setting{"jastrow_from"}});
      else if (shares_directory)
        differences.add({"another fit of the Jastrow factor; sigmaq qmc-result takes such runs together"});
      else
        monitor.note({"note: {} has another fit of the Jastrow factor than {}; the means are over both",
                      folder_.string(), other.folder_.string()});
    }
  }
  if (!differences.empty())
    throw InputError("{} cannot be combined with {}: it has {}", folder_.string(), other.folder_.string(),
                     differences.notice());
}

StoredRun::Contents StoredRun::read_into(Ledger& ledger, const Monitor& monitor) const {
  std::vector<std::size_t> places;
  places.reserve(description_.series.size());
  for (const QmcSeries& series : description_.series) places.push_back(ledger.include(series));
  const auto add = [&](std::vector<BlockRecord> records) {
    for (BlockRecord& record : records) {
      record.series = places[record.series];
      ledger.add(record);
    }
  };
  return read(add, monitor);
}

RunDirectory::RunDirectory(const fs::path& folder, const Monitor& monitor, Ledger empty)
    : folder_(folder),
      log_(log_in_new_folder(folder)),
      stored_(StoredRun::open_if_begun(folder)),
      ledger_(std::move(empty)) {
  const StoredRun::Contents contents = stored_ ? stored_->read_into(ledger_, monitor) : StoredRun::Contents();
  latest_session_ = contents.latest.number;
  log_.continue_at(contents.extent.sound);
}

void RunDirectory::append_session(const RunSession& session) {
  log_.append(FrameType::kSession, bytes_of_values(session));
  log_.sync();
  latest_session_ = session.number;
}

void RunDirectory::begin(RunDescription description, const qmc::TrialFunction& trial) {
  const Bytes bytes = qmc::encode(trial);
  write_atomically(folder_ / kTrialName, bytes);
  description.trial = hash_of(bytes);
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
  for (std::size_t first = 0; first < fresh.size(); first += kRecordsOfAFrame) {
    ByteWriter payload;
    payload.put_items(std::span(fresh).subspan(first, std::min(kRecordsOfAFrame, fresh.size() - first)));
    log_.append(FrameType::kBlocks, payload.take());
  }
  return fresh.size();
}

void RunDirectory::save_walkers(std::vector<double> walkers) const {
  const Bytes payload = bytes_of_values(StoredPool{stored_->description().trial, std::move(walkers)});
  write_atomically(folder_ / kPoolName, log_of_one_frame(FrameType::kWalkers, payload));
}

RunDirectory::Merged RunDirectory::merge(const StoredRun& other, const Monitor& monitor) {
  if (!stored_) begin(other.description(), other.trial());
  other.require_same_as(*stored_, true);
  // First, so that a merge that is cut short leaves no block whose stream a later session could repeat.
  const RunSession latest = other.read([](const std::vector<BlockRecord>& /*records*/) {}, monitor).latest;
  if (latest.number > latest_session_) append_session({latest.number, latest.seed, stored_->description()});
  Merged merged;
  const auto add_all = [&](const std::vector<BlockRecord>& records) {
    const std::size_t added = add(records);
    merged.added += added;
    merged.repeated += records.size() - added;
  };
  other.read(add_all, {});
  log_.sync();
  if (stored_->walkers().empty()) save_walkers(other.walkers());
  return merged;
}

}  // namespace sigmaq
