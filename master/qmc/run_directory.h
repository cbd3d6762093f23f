#pragma once

#include "master/qmc/ledger.h"
#include "master/qmc/run_description.h"
#include "master/qmc/run_log.h"

namespace sigmaq {

constexpr std::string_view kLogName = "sigmaq.blocks", kTrialName = "sigmaq.trial",
                           kPoolName = "sigmaq.walkers";

// One start of sampling. Each repeats the description, so that no single damaged frame loses the run.
struct RunSession {
  std::uint64_t number = 0;
  std::uint64_t seed = 0;
  RunDescription description;

  static auto fields(auto& m) { return std::tie(m.number, m.seed, m.description); }
};

// A run directory as a reader sees it, while it is written or afterwards. Errors are InputError.
class StoredRun {
 public:
  // Nothing if the folder's log holds no session yet.
  static std::optional<StoredRun> open_if_begun(const std::filesystem::path& folder);
  static StoredRun open(const std::filesystem::path& folder);

  const std::filesystem::path& folder() const { return folder_; }
  const RunDescription& description() const { return description_; }
  qmc::TrialFunction trial() const;
  // The pool is only a head start, so one that is missing or damaged is empty.
  std::vector<double> walkers() const;

  struct Contents {
    LogExtent extent;
    RunSession latest;  // of the highest number
  };
  // Notes any damage that it passes over.
  Contents read(const std::function<void(std::vector<BlockRecord>)>& take, const Monitor& monitor) const;

  // Throws unless the blocks of both sample the same thing. Runs that are only analysed together may differ
  // in their time steps, and by the noise of fitting their Jastrow factors in the same way.
  void require_same_as(const StoredRun& other, bool shares_directory, const Monitor& monitor = {}) const;
  // Adds its blocks to those of other runs.
  Contents read_into(Ledger& ledger, const Monitor& monitor) const;

 private:
  StoredRun(std::filesystem::path folder, RunDescription description)
      : folder_(std::move(folder)), description_(std::move(description)) {}

  std::filesystem::path folder_;
  RunDescription description_;
};

// The one writer of a run directory. A kill or a full disk at any byte loses nothing that was added before.
class RunDirectory {
 public:
  // Makes the folder if need be, locks it and reads it. Throws InputError.
  explicit RunDirectory(const std::filesystem::path& folder, const Monitor& monitor = {},
                        Ledger empty = Ledger());

  // Empty until the run has begun.
  const std::optional<StoredRun>& stored() const { return stored_; }
  const Ledger& ledger() const { return ledger_; }
  Ledger take_ledger() && { return std::move(ledger_); }

  void begin(RunDescription description, const qmc::TrialFunction& trial);
  // Returns a number that no earlier session of this run, or of one merged into it, has had.
  std::uint64_t add_session(std::uint64_t seed);
  // Returns how many were new.
  std::uint64_t add(std::span<const BlockRecord> records);
  void sync() { log_.sync(); }
  void save_walkers(std::vector<double> walkers) const;

  struct Merged {
    std::uint64_t added = 0;  // records
    std::uint64_t repeated = 0;
  };
  Merged merge(const StoredRun& other, const Monitor& monitor = {});

 private:
  void append_session(const RunSession& session);

  std::filesystem::path folder_;
  LogWriter log_;
  std::optional<StoredRun> stored_;
  Ledger ledger_;
  std::uint64_t latest_session_ = 0;
};

}  // namespace sigmaq
