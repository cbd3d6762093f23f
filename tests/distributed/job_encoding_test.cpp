// A slave of another release may take a job of a kind that it knows. So if one of these hashes changes, the
// name of each kind that sends those bytes must change too.
#include <gtest/gtest.h>

#include "common/jobs/chemistry_blobs.h"
#include "common/jobs/density_job.h"
#include "common/jobs/perturbation_job.h"
#include "tests/chemistry/random_problems.h"

namespace sigmaq {
namespace {

const Symmetry kTwoIrreps{.labels = {0, 1, 0, 1, 0}, .irrep_bits = 1, .bits = 1};

Integrals sample_integrals(samples::Kind kind) {
  return samples::Generator(1).integrals(kTwoIrreps, samples::first_orbitals(5), kind);
}

std::string name_of_bytes(ByteView bytes) { return to_hex(hash_of(bytes)).substr(0, 12); }

class InputKeeper : public Executor {
 public:
  void start_job(JobDefinition /*job*/, const Resources& /*local*/,
                 const WorkerFactory& /*factory*/) override {}
  void run_round(const Round& round, std::span<std::byte> result) override {
    input = round.input;
    std::ranges::fill(result, std::byte{});
  }
  void drop_worker() override {}

  Bytes input;
};

TEST(JobEncoding, IntegralsAndSpacesKeepTheirBytes) {
  EXPECT_EQ(name_of_bytes(encode(sample_integrals(samples::Kind::kFourFold))), "ad54653648fa");
  EXPECT_EQ(name_of_bytes(encode(sample_integrals(samples::Kind::kUnrestricted))), "99411e7005f2");
  EXPECT_EQ(name_of_bytes(encode(samples::full_space(kTwoIrreps, 2, 2))), "5135dd21cfb2");
  EXPECT_EQ(name_of_bytes(encode(samples::full_space(kTwoIrreps, 3, 1))), "cd11f82fdde1");
}

TEST(JobEncoding, APerturbationJobKeepsItsBytes) {
  ASSERT_EQ(kPerturbationKind, "perturbation-2");
  JobDefinition job = perturbation_job(sample_integrals(samples::Kind::kRestricted), kTwoIrreps);
  const Space space = samples::full_space(kTwoIrreps, 2, 2);
  add_states(job, {.space = space,
                   .energies = {-1.5},
                   .coefficients = samples::Generator(2).vector(space.size()),
                   .is_mirrored = true});
  EXPECT_EQ(to_hex(hash_of_values(job.blobs)).substr(0, 12), "7f75547decca");
  InputKeeper executor;
  PerturbationPass pass{
      .set = 1, .screening = {.threshold = 0.25}, .weights = {0.5, 2}, .units = 3, .candidates_per_unit = 4};
  run_pass(executor, pass, 5, {2, 2});
  EXPECT_EQ(name_of_bytes(executor.input), "1f97e68d6bee");
  pass.screening.seed = 7;
  run_pass(executor, pass, 5, {2, 2});
  EXPECT_EQ(name_of_bytes(executor.input), "f8d40054e8e9");
}

TEST(JobEncoding, ADensityRoundKeepsItsBytes) {
  ASSERT_EQ(kDensityKind, "density-2");
  const Transition transition{.bra_label = 0, .ket_label = 1};
  const DensityLayout layout(samples::full_space(kTwoIrreps, 2, 2), 2, transition);
  const std::array bra{1.0, 2.0}, ket{3.0, 4.0};
  EXPECT_EQ(name_of_bytes(density_round({transition, bra, ket}, layout, 3).input), "66c8d85c4d9e");
}

TEST(JobEncoding, ABlobIsReadAsItWasWrittenAndIsRefusedIfCutShort) {
  const auto check = [](const Bytes& whole, const auto& decode_blob) {
    EXPECT_EQ(encode(decode_blob(whole)), whole);
    for (std::size_t size = 0; size < whole.size(); size += 7)
      EXPECT_THROW(decode_blob(ByteView(whole).first(size)), std::runtime_error) << size;
  };
  check(encode(sample_integrals(samples::Kind::kUnrestricted)), decode_integrals);
  check(encode(samples::full_space(kTwoIrreps, 2, 2)), decode_space);
  check(encode(samples::full_space(kTwoIrreps, 3, 1)), decode_space);
}

}  // namespace
}  // namespace sigmaq
