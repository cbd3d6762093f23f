#include "master/qmc/run_directory.h"

#include <gmock/gmock.h>

#include <fstream>

#include "common/support/errors.h"
#include "tests/qmc/trials.h"
#include "tests/support/temporary_folder.h"

namespace sigmaq {
namespace {

std::string contents_of(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

RunDescription run_called(const char* title) { return {{{}, {{.block_strides = 1}}}, title}; }

// Three frames of two blocks each, in two sessions.
class SmallRun : public testing::Test {
 protected:
  SmallRun() {
    RunDirectory directory(folder);
    begin(directory);
    for (std::uint64_t frame = 0; frame < 3; ++frame) {
      if (frame != 1) directory.add_session(5);
      directory.add(blocks_of(frame));
      ends.push_back(std::filesystem::file_size(log));
    }
    whole = contents_of(log);
  }

  static void begin(RunDirectory& directory) {
    directory.begin(run_called("title"), qmc::random_trial({1, 1, 1}, 1));
  }

  static std::vector<BlockRecord> blocks_of(std::uint64_t frame) {
    return {{1, 0, frame, 1, {.samples = 1, .weight = 1}}, {2, 0, frame, 1, {.samples = 1, .weight = 1}}};
  }

  std::uint64_t stored_blocks(const Monitor& monitor = {}) const {
    const auto run = StoredRun::open_if_begun(folder);
    if (!run) return 0;
    Ledger ledger;
    run->read_into(ledger, monitor);
    return ledger.series()[0].whole_blocks();
  }

  void replace_log(const std::string& bytes) const {
    std::filesystem::remove(log);  // truncating it would wait for the disk
    std::ofstream(log, std::ios::binary) << bytes;
  }

  TemporaryFolder temporary;
  std::filesystem::path folder = temporary.path() / "run", log = folder / "sigmaq.blocks";
  std::vector<std::uint64_t> ends;
  std::string whole;
};

TEST(Runs, WithTwoFitsOfOneJastrowFactorAreAnalysedTogetherButNotMerged) {
  const TemporaryFolder temporary;
  const auto run_of = [&](const char* name, const char* title, double change) {
    qmc::TrialFunction trial = qmc::random_trial({1, 1, 1}, 1);
    trial.jastrow.parameters[0] += change;
    RunDirectory(temporary.path() / name).begin(run_called(title), trial);
    return StoredRun::open(temporary.path() / name);
  };
  const StoredRun first = run_of("a", "optimised", 0), second = run_of("b", "optimised", 0.01);
  EXPECT_NO_THROW(second.require_same_as(first, false));
  EXPECT_THROW(second.require_same_as(first, true), InputError);
  EXPECT_THROW(run_of("c", "optimised in part", 0.01).require_same_as(first, false), InputError);
}

TEST_F(SmallRun, CutAtAnyByteKeepsEveryWholeFrameAndGoesOn) {
  for (std::size_t size = 0; size <= whole.size(); ++size) {
    replace_log(whole.substr(0, size));
    ASSERT_EQ(stored_blocks(),
              2 * std::ranges::count_if(ends, [&](std::uint64_t end) { return end <= size; }))
        << size;
    {
      RunDirectory directory(folder);
      if (!directory.stored()) begin(directory);
      for (std::uint64_t frame = 0; frame < 3; ++frame) directory.add(blocks_of(frame));
    }
    ASSERT_EQ(stored_blocks(), 6) << size;
    ASSERT_EQ(StoredRun::open(folder).read([](const auto& /*records*/) {}, {}).extent.damaged, 0) << size;
  }
}

TEST_F(SmallRun, OneDamagedByteCostsAtMostItsOwnFrame) {
  constexpr std::size_t kHeaderBytes = 16, kBlocksFrameBytes = 20 + 2 * 112;
  std::string notes;
  const Monitor monitor{.note = [&](const Notice& note) { notes += note.text(); }};
  for (std::size_t place = 0; place < whole.size(); ++place) {
    std::string damaged = whole;
    damaged[place] ^= 0x10;
    replace_log(damaged);
    if (place < kHeaderBytes) {
      EXPECT_THROW(RunDirectory{folder}, InputError);
      EXPECT_EQ(std::filesystem::file_size(log), whole.size());
      continue;
    }
    const bool hits_blocks = std::ranges::any_of(
        ends, [&](std::uint64_t end) { return place < end && place >= end - kBlocksFrameBytes; });
    EXPECT_EQ(stored_blocks(monitor), hits_blocks ? 4 : 6) << place;
  }
  EXPECT_THAT(notes, testing::HasSubstr("has 244 damaged bytes"));
}

TEST_F(SmallRun, HasOneWriterButAnyReaders) {
  const RunDirectory first(folder);
  EXPECT_THAT([&] { RunDirectory{folder}; },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("in use")));
  EXPECT_EQ(stored_blocks(), 6);
}

TEST_F(SmallRun, NeverGivesASessionNumberTwiceEvenAfterAMerge) {
  EXPECT_EQ(RunDirectory(folder).add_session(5), 3);
  RunDirectory other(temporary.path() / "other");
  EXPECT_EQ(other.merge(StoredRun::open(folder)).added, 6);
  EXPECT_EQ(other.merge(StoredRun::open(folder)).repeated, 6);
  EXPECT_EQ(other.add_session(5), 4);
}

TEST_F(SmallRun, OfALaterVersionIsRefusedByName) {
  whole[12] = 2;
  replace_log(whole);
  EXPECT_THAT([&] { stored_blocks(); }, testing::ThrowsMessage<InputError>(testing::HasSubstr("version 2")));
}

TEST(RunsOfVersionOne, AreWrittenAgainByteForByte) {
  for (const char* method : {"vmc", "dmc"}) {
    const StoredRun stored = StoredRun::open(std::filesystem::path(SIGMAQ_STORED_RUNS) / method);
    const TemporaryFolder temporary;
    RunDirectory copy(temporary.path());
    copy.begin(stored.description(), stored.trial());
    std::vector<std::vector<BlockRecord>> frames;
    stored.read([&](const std::vector<BlockRecord>& records) { frames.push_back(records); }, {});
    auto next = frames.begin();
    read_log(stored.folder() / "sigmaq.blocks", [&](FrameType type, ByteView payload) {
      if (type == FrameType::kBlocks)
        copy.add(*next++);
      else if (const auto session = ByteReader(payload).get<RunSession>(); session.number > 0)
        copy.add_session(session.seed);
      return true;
    });
    copy.save_walkers(stored.walkers());
    for (const std::string_view name : {kLogName, kTrialName, kPoolName})
      EXPECT_TRUE(contents_of(temporary.path() / name) == contents_of(stored.folder() / name))
          << method << " " << name;
  }
}

TEST(Parcels, LaidEndToEndAreOneAndHoldOnlyWhatAWorkerCouldMake) {
  const QmcParcel sound{{{1, 0, 0, 1, {.samples = 1, .weight = 1}}}, {1, 2, 3}};
  Bytes two = encode(sound);
  std::ranges::copy(encode(sound), std::back_inserter(two));
  EXPECT_EQ(decode_parcels(two, 1, 1).records.size(), 2);
  EXPECT_EQ(decode_parcels(two, 1, 1).walkers.size(), 6);
  EXPECT_THROW(decode_parcels(ByteView(two).first(two.size() - 1), 1, 1), std::runtime_error);
  EXPECT_THROW(decode_parcels(two, 0, 1), std::runtime_error);
  EXPECT_THROW(decode_parcels(two, 1, 2), std::runtime_error);
  QmcParcel infinite = sound;
  infinite.records[0].sums.energy = HUGE_VAL;
  EXPECT_THROW(decode_parcels(encode(infinite), 1, 1), std::runtime_error);
}

}  // namespace
}  // namespace sigmaq
