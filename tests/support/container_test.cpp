#include "common/support/container.h"

#include <gtest/gtest.h>

#include "common/support/errors.h"
#include "tests/support/temporary_folder.h"

namespace sigmaq {
namespace {

struct Sample {
  std::uint16_t number = 0;
  bool flag = false;
  std::optional<double> maybe;
  std::vector<std::string> words;

  static auto fields(auto& m) { return std::tie(m.number, m.flag, m.maybe, m.words); }
  bool operator==(const Sample&) const = default;
};

TEST(Fields, LieEndToEndWithACountBeforeEachSequence) {
  ByteWriter writer;
  writer.put(Sample{0x0102, true, std::nullopt, {"a"}});
  const std::vector<unsigned char> expected{2, 1, 1, 0, 1, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 'a'};
  EXPECT_TRUE(std::ranges::equal(writer.take(), std::as_bytes(std::span(expected))));
}

TEST(Fields, AHugeCountInFewBytesIsAnErrorAndTakesNoMemory) {
  const std::array<std::uint64_t, 2> claim{std::uint64_t(1) << 60, 0};
  EXPECT_THROW(ByteReader(std::as_bytes(std::span(claim))).get<std::vector<double>>(), std::runtime_error);
  EXPECT_THROW(ByteReader(std::as_bytes(std::span(claim))).get<std::vector<Sample>>(), std::runtime_error);
}

TEST(Container, GivesBackItsRecordAndRefusesALaterVersionOrAnotherKind) {
  const TemporaryFolder folder;
  const auto path = folder.path() / "file";
  const Sample sample{7, true, 0.5, {std::string(200000, 'x'), ""}};
  ContainerWriter writer(path, {"magic", 3});
  writer.put(sample);
  writer.commit();
  ContainerReader reader(source_of(path), {"magic", 4});
  EXPECT_EQ(reader.version(), 3U);
  EXPECT_EQ(reader.get<Sample>(), sample);
  reader.check_hash();
  EXPECT_THROW(ContainerReader(source_of(path), {"magic", 2}), NewerFormat);
  EXPECT_THROW(ContainerReader(source_of(path), {"other", 3}), std::runtime_error);
}

TEST(Notice, EachInterfaceSpellsTheSettingsButNeverTheUsersText) {
  const InputError error("{}: {}", std::string("my --max-dets file"),
                         Notice("raise {} above {:.1f}", Setting{"max_dets"}, 2.0));
  EXPECT_STREQ(error.what(), "my --max-dets file: raise max_dets above 2.0");
  EXPECT_EQ(error.notice().text([](Setting) { return std::string("N"); }),
            "my --max-dets file: raise N above 2.0");
}

}  // namespace
}  // namespace sigmaq
