#include "common/formats/output.h"

#include <sys/resource.h>

#include <csignal>

#include "tests/formats/files.h"

namespace sigmaq {
namespace {

class Output : public WithFiles {
 protected:
  void write(const std::string& name, const WaveFunction& states) const {
    write_wave_function(path(name), in_parts(states), input_, system_);
  }
  WaveFunction load(const std::string& name, Shape shape = {3, 2}) const {
    return read_determinants(path(name), {&shape, 1});
  }

  const std::filesystem::path input_ = file(header(3) + restricted_body(3), "input");
  const System system_ = read_input(input_, kAmple).system;
  const WaveFunction two_states_{list_of(3, {1, 4}, {2, 4}), {{-1.5, {0.6, 0.8}}, {-0.5, {-0.8, 0.6}}}};
};

TEST_F(Output, StatesComeBackFromEveryFormat) {
  for (const std::string name :
       {"states.wf", "states", "states.h5", "states.HDF5", "states.trexio", "folder/"}) {
    SCOPED_TRACE(name);
    write(name, {list_of(3, {1, 2, 4}, {1, 2, 4}), {{0, {1, 0, 0}}, {1, {0, 1, 0}}, {2, {0, 0, 1}}}});
    write(name, two_states_);
    const WaveFunction loaded = load(name);
    EXPECT_EQ(loaded.determinants, two_states_.determinants);
    ASSERT_EQ(loaded.states.size(), 2);
    EXPECT_THAT(loaded.states[0].coefficients, ElementsAre(0.6, 0.8));
    EXPECT_THAT(loaded.states[1].coefficients, ElementsAre(-0.8, 0.6));
  }
  // The input, six outputs, and the files of states 2 and 3 for each of the four that are TREXIO.
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(path("")), {}), 15) << "drafts are left behind";
}

TEST_F(Output, ATrexioOutputHoldsTheIntegralsOfAnFcidump) {
  for (const std::string name : {"states.h5", "folder/"}) {
    write(name, two_states_);
    const Input input = read_input(path(name), kAmple);
    expect_sample(input.system.integrals, 3);
    EXPECT_THAT(input.system.electrons, ElementsAre(1, 1));
  }
}

TEST_F(Output, DeterminantsOfSeveralWordsComeBack) {
  const auto input = file(header(130) + "0 0 0 0 0\n");
  const WaveFunction wide{list_of(130, {Word{1} << 63, 0, 0, 0, 0, 2}, {0, Word{1} << 40, 0, 1, 0, 0}),
                          {{0, {1, 2}}}};
  for (const std::string name : {"states.wf", "states.h5", "folder/"}) {
    write_wave_function(path(name), in_parts(wide), input, read_input(input, kAmple).system);
    EXPECT_EQ(load(name, {130, 2}).determinants, wide.determinants) << name;
  }
}

// These bytes never change: files that users have stored must open in every later release.
TEST_F(Output, VersionOneOpensAsItWasFirstWritten) {
  const std::string hex =
      "897369676d617120776176650d0a1a0a0100000000000000030000000000000002000000000000000100000000000000"
      "f85725d60b0c3e3f7ad61244a0aa5ba4000000000000f8bf4c8793263002181aa3e6d0a9d311963b0100000000000000"
      "0400000000000000e1a35983cd7deb1d305df58319e472440200000000000000040000000000000043c4d2575612968f"
      "3e42b802f68ebc4e333333333333e33f9a9999999999e93f3c0575c20f47c309993e4e054532453d";
  std::string bytes;
  for (std::size_t i = 0; i < hex.size(); i += 2) bytes += char(std::stoi(hex.substr(i, 2), nullptr, 16));
  file(bytes, "first");
  const WaveFunction loaded = load("first");
  EXPECT_EQ(loaded.determinants, list_of(3, {1, 4}, {2, 4}));
  ASSERT_EQ(loaded.states.size(), 1);
  EXPECT_EQ(loaded.states[0].energy, -1.5);
  EXPECT_THAT(loaded.states[0].coefficients, ElementsAre(0.6, 0.8));
}

TEST_F(Output, AnyChangedOrMissingByteIsNoticed) {
  write("whole", two_states_);
  const std::string whole = content_of(path("whole"));
  for (std::size_t i = 0; i < whole.size(); ++i) {
    std::string changed = whole;
    changed[i] ^= 0x10;
    for (const std::string& damaged : {changed, whole.substr(0, i)}) {
      file(damaged, "damaged");
      EXPECT_NE(refusal_of([&] { load("damaged"); }), "(accepted)") << i;
    }
  }
}

TEST_F(Output, AWaveFunctionIsRefusedWhereItDoesNotBelong) {
  write("states", two_states_);
  EXPECT_THAT(refusal_of([&] { load("states", {4, 2}); }), HasSubstr("2 electrons in 3 orbitals, but"));
  std::string content = content_of(path("states"));
  EXPECT_THAT(refusal(content), HasSubstr("give it as dets or guess"));
  content[16] = 3;
  file(content, "later");
  EXPECT_THAT(refusal_of([&] { load("later"); }), HasSubstr("format version 3"));
}

TEST_F(Output, AHopelessOrHarmfulDestinationIsRefused) {
  const auto refusal_for = [&](const std::string& name, const System& system) {
    return refusal_of([&] { check_output_path(path(name), system); });
  };
  EXPECT_THAT(refusal_for("absent/states", system_), HasSubstr("No such file"));
  EXPECT_THAT(refusal_for("input/states", system_), HasSubstr("Not a directory"));
  EXPECT_THAT(refusal_for("input", system_), HasSubstr("integrals would be lost"));
  EXPECT_THAT(refusal_for("", system_), HasSubstr("holds more than a TREXIO file"));
  const System unrestricted = read(header(3) + blocks_body(3)).system;
  EXPECT_THAT(refusal_for("states.h5", unrestricted), HasSubstr("only restricted"));
  EXPECT_EQ(refusal_for("states.wf", unrestricted), "(accepted)");
}

TEST_F(Output, ADiskThatFillsAtAnyPointLeavesTheOldFileWhole) {
  const WaveFunction other{list_of(3, {1}, {1}), {{0, {1}}}};
  for (const std::string name : {"states.wf", "states.h5", "folder/"}) {
    write(name, other);
    const rlim_t needed =
        std::filesystem::file_size(path(name == "folder/" ? "folder/mo_2e_int_eri.txt" : name));
    write(name, two_states_);
    for (rlim_t room = 1; room < needed; room += needed / 8) {
      const auto write_to_a_small_disk = [&] {
        const rlimit limit{room, room};
        setrlimit(RLIMIT_FSIZE, &limit);
        signal(SIGXFSZ, SIG_IGN);
        try {
          write(name, other);
        } catch (const std::runtime_error&) {
          std::exit(1);
        }
      };
      EXPECT_EXIT(write_to_a_small_disk(), testing::ExitedWithCode(1), "") << name << ' ' << room;
      EXPECT_EQ(load(name).determinants, two_states_.determinants) << name << ' ' << room;
    }
  }
}

}  // namespace
}  // namespace sigmaq
