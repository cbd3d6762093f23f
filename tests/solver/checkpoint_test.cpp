#include "master/solver/checkpoint.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>

#include "common/support/errors.h"
#include "tests/support/temporary_folder.h"

namespace sigmaq {
namespace {

constexpr Hash kProblem{1, 2};

SearchState small_state(double value) {
  return {{{{{LongVector({1, 0, 0}, {})}, {LongVector({value, 0.5, 0}, {})}, {value}, {1}, {}},
            {value},
            {0.5},
            {1},
            0.5,
            {1, 2},
            0,
            1},
           {}},
          7,
          9};
}

std::string refusal_of(const std::filesystem::path& folder, const Hash& problem = kProblem) {
  try {
    Checkpoint(folder, problem).load({});
  } catch (const InputError& error) {
    return error.what();
  }
  return "it was accepted";
}

TEST(Checkpoint, OnlyTheLastStateIsKeptAndItComesBackWhole) {
  const TemporaryFolder folder;
  std::ofstream(folder.path() / "notes.txt") << "mine";
  {
    Checkpoint checkpoint(folder.path(), kProblem);
    EXPECT_FALSE(checkpoint.load({}));
    checkpoint.save(0.25, small_state(-1));
    checkpoint.save(0.25, small_state(-2));
  }
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 4);
  const SavedSolve saved = Checkpoint(folder.path(), kProblem).load({}).value_or(SavedSolve());
  EXPECT_EQ(saved.spin_penalty, 0.25);
  EXPECT_EQ(saved.search.products, 9U);
  ASSERT_EQ(saved.search.blocks.size(), 2U);
  EXPECT_EQ(saved.search.blocks[0].subspace.images.at(0).to_vector(), (Vector{-2, 0.5, 0}));
  EXPECT_THAT(saved.search.blocks[0].floors, testing::ElementsAre(1, 2));
}

TEST(Checkpoint, AChangeToAnyByteOfAnyFileIsRefused) {
  const TemporaryFolder folder;
  Checkpoint(folder.path(), kProblem).save(0, small_state(-1));
  for (const auto& entry : std::filesystem::directory_iterator(folder.path()))
    for (std::streamoff place = 0; place < std::streamoff(entry.file_size()); ++place) {
      const auto flip = [&] {
        std::fstream file(entry.path());
        const int byte = file.seekg(place).get();
        file.seekp(place).put(char(byte ^ 4));
      };
      flip();
      EXPECT_THAT(refusal_of(folder.path()), testing::ContainsRegex("is damaged|has format"))
          << entry.path() << place;
      flip();
    }
  EXPECT_EQ(refusal_of(folder.path()), "it was accepted");
}

TEST(Checkpoint, AnotherProblemAndASecondSolveAreRefused) {
  const TemporaryFolder folder;
  Checkpoint(folder.path(), kProblem).save(0, small_state(-1));
  EXPECT_THAT(refusal_of(folder.path(), {1, 3}), testing::HasSubstr("another problem"));
  const Checkpoint first(folder.path(), kProblem);
  EXPECT_THAT(refusal_of(folder.path()), testing::HasSubstr("in use"));
}

}  // namespace
}  // namespace sigmaq
