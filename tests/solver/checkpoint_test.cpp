#include "master/solver/checkpoint.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>

#include "common/support/errors.h"
#include "tests/chemistry/random_problems.h"
#include "tests/davidson/dense_space.h"
#include "tests/support/temporary_folder.h"

namespace sigmaq {
namespace {

class SavedSearch : public testing::Test {
 protected:
  static Problem problem_with(std::size_t roots) {
    samples::Generator random(1);
    const Integrals integrals =
        random.integrals(random.symmetry(2, 0), samples::first_orbitals(2), samples::Kind::kRestricted);
    return make_problem({integrals, {1, 1}, {0, 0}, {}}, kFullCi,
                        {.roots = roots, .multiplicity = {}, .irrep = {}}, 1 << 30);
  }

  void save(Checkpoint& checkpoint, double value) {
    const Subspace subspace{{space.vector_of(Eigen::Vector3d(1, 0, 0))},
                            {space.vector_of(Eigen::Vector3d(value, 0.5, 0))},
                            {value},
                            {1}};
    const SectorState sector{
        .subspace = subspace, .values = {value}, .residuals = {0.5}, .cleared = ProbeDepth::kNearModel};
    checkpoint.save(0.25, {7, 9, {sector, {}}}, [&](std::size_t) -> VectorSpace& { return space; });
  }

  Checkpoint open(std::size_t roots = 1) const {
    return {folder.path(), problem_with(roots), build_space(problem_with(roots))};
  }
  SearchState load(std::size_t roots = 1) { return open(roots).load({{&space}, {&space}}); }

  std::string refusal(std::size_t roots = 1) {
    try {
      load(roots);
    } catch (const InputError& error) {
      return error.what();
    }
    return "it was accepted";
  }

  void save_once() {
    Checkpoint checkpoint = open();
    save(checkpoint, -1);
  }

  TemporaryFolder folder;
  DenseSpace space{Matrix::Identity(3, 3)};
};

TEST_F(SavedSearch, OnlyTheLastStateIsKeptAndItComesBackWhole) {
  std::ofstream(folder.path() / "notes.txt") << "mine";
  {
    Checkpoint checkpoint = open();
    EXPECT_FALSE(checkpoint.saved_spin_penalty());
    save(checkpoint, -1);
    save(checkpoint, -2);
  }
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 5);
  EXPECT_EQ(open().saved_spin_penalty(), 0.25);
  const SearchState saved = load();
  EXPECT_EQ(saved.products, 9U);
  ASSERT_EQ(saved.sectors.size(), 2U);
  EXPECT_EQ(space.values_of(saved.sectors[0].subspace.images.at(0)), Eigen::Vector3d(-2, 0.5, 0));
  EXPECT_EQ(saved.sectors[0].cleared, ProbeDepth::kNearModel);
}

TEST_F(SavedSearch, AChangeToAnyByteOfAnyFileIsRefused) {
  save_once();
  for (const auto& entry : std::filesystem::directory_iterator(folder.path())) {
    if (entry.path().filename() == "sigmaq.lock") continue;  // it names the owner, and holds no state
    for (std::streamoff place = 0; place < std::streamoff(entry.file_size()); ++place) {
      const auto flip = [&] {
        std::fstream file(entry.path());
        const int byte = file.seekg(place).get();
        file.seekp(place).put(char(byte ^ 4));
      };
      flip();
      EXPECT_THAT(refusal(), testing::ContainsRegex("is damaged|has format")) << entry.path() << place;
      flip();
    }
  }
  EXPECT_EQ(refusal(), "it was accepted");
}

TEST_F(SavedSearch, AnotherProblemAndASecondSolveAreRefused) {
  save_once();
  EXPECT_THAT(refusal(2), testing::HasSubstr("another problem"));
  const Checkpoint first = open();
  EXPECT_THAT(refusal(), testing::HasSubstr("in use"));
}

}  // namespace
}  // namespace sigmaq
