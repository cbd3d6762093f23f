#include <functional>

#include "common/formats/output.h"
#include "tests/formats/files.h"

extern "C" {
#include <trexio.h>
}

namespace sigmaq {
namespace {

// The files are written by libtrexio itself, in the way of Quantum Package's exporter.
class Trexio : public WithFiles, public testing::WithParamInterface<back_end_t> {
 protected:
  std::filesystem::path make(const std::function<void(trexio_t*)>& fill) const {
    std::filesystem::remove_all(path("in"));
    trexio_exit_code code = TREXIO_SUCCESS;
    trexio_t* made = trexio_open(path("in").c_str(), 'w', GetParam(), &code);
    trexio_write_mo_num(made, 3);
    trexio_write_electron_up_num(made, 2);
    trexio_write_electron_dn_num(made, 1);
    fill(made);
    trexio_close(made);
    return path("in");
  }

  static std::vector<double> one_body(double factor = 1) {
    std::vector<double> h(9);
    for (int i = 0; i < 9; ++i) h[i] = factor * real_h(i / 3, i % 3);
    return h;
  }

  static void add_two_body(trexio_t* made) {
    std::vector<std::int32_t> indices;
    std::vector<double> values;
    for_each_quadruple(3, [&](int i, int j, int k, int l) {
      if (i < k || j < l || i < j || (i == j && k < l)) return;
      indices.insert(indices.end(), {i, j, k, l});
      values.push_back(real_eri(i, k, j, l));
    });
    trexio_write_mo_2e_int_eri(made, 0, values.size(), indices.data(), values.data());
  }

  static void add_integrals(trexio_t* made) {
    trexio_write_nucleus_repulsion(made, 1.5);
    trexio_write_mo_1e_int_core_hamiltonian(made, one_body().data());
    add_two_body(made);
  }

  static void add_state(trexio_t* made, const std::vector<std::int64_t>& words,
                        const std::vector<double>& values) {
    trexio_write_determinant_list(made, 0, values.size(), words.data());
    trexio_write_determinant_coefficient(made, 0, values.size(), values.data());
  }

  std::string refusal_for(const std::function<void(trexio_t*)>& fill) const {
    return refusal_of([&] { read_input(make(fill), kAmple); });
  }
};

class TrexioText : public Trexio {};

INSTANTIATE_TEST_SUITE_P(BackEnds, Trexio, testing::Values(TREXIO_HDF5, TREXIO_TEXT));
INSTANTIATE_TEST_SUITE_P(BackEnds, TrexioText, testing::Values(TREXIO_TEXT));

TEST_P(Trexio, IntegralsClassesAndStatesAreRead) {
  const Input input = read_input(make([](trexio_t* made) {
                                   add_integrals(made);
                                   std::array classes = {"Core", "Active", "Deleted"};
                                   trexio_write_mo_class(made, classes.data(), 32);
                                   add_state(made, {3, 1, 5, 2}, {0.8, -0.6});
                                 }),
                                 kAmple);
  expect_sample(input.system.integrals, 3);
  EXPECT_THAT(input.system.electrons, ElementsAre(2, 1));
  EXPECT_THAT(input.core_orbitals, ElementsAre(0));
  EXPECT_THAT(input.deleted_orbitals, ElementsAre(2));
  EXPECT_EQ(input.wave_function.determinants, list_of(3, {3, 5}, {1, 2}));
  ASSERT_EQ(input.wave_function.states.size(), 1);
  EXPECT_THAT(input.wave_function.states[0].coefficients, ElementsAre(0.8, -0.6));
}

TEST_P(Trexio, MissingTotalsAreSummedFromTheirParts) {
  const auto parts = make([](trexio_t* made) {
    add_two_body(made);
    trexio_write_mo_1e_int_kinetic(made, one_body(-1).data());
    trexio_write_mo_1e_int_potential_n_e(made, one_body(1.5).data());
    trexio_write_mo_1e_int_ecp(made, one_body(0.5).data());
    trexio_write_nucleus_num(made, 2);
    trexio_write_nucleus_charge(made, std::array{3.0, 2.5}.data());
    trexio_write_nucleus_coord(made, std::array{0.0, 0.0, 1.0, 0.0, 3.0, 5.0}.data());
  });
  expect_sample(read_input(parts, kAmple).system.integrals, 3);
}

TEST_P(Trexio, NamedIrrepsGetMolprosNumbers) {
  const auto named = make([](trexio_t* made) {
    trexio_write_mo_1e_int_core_hamiltonian(made, std::array<double, 9>{-1}.data());
    trexio_write_mo_2e_int_eri(made, 0, 1, std::array{0, 0, 0, 0}.data(), std::array{0.5}.data());
    std::array names = {"Ag", "B1u", "B2g"};
    trexio_write_mo_symmetry(made, names.data(), 32);
  });
  EXPECT_THAT(read_input(named, kAmple).system.orbital_irreps, ElementsAre(0, 4, 5));
}

TEST_P(Trexio, ADeterminantOfSeveralConfigurationsHasTheSumOfItsCoefficients) {
  const auto expansion = make([](trexio_t* made) { add_state(made, {3, 1, 5, 2, 3, 1}, {0.5, -0.6, 0.25}); });
  const WaveFunction read = read_determinants(expansion, std::array{Shape{3, 3}});
  EXPECT_EQ(read.determinants, list_of(3, {3, 5}, {1, 2}));
  EXPECT_THAT(read.states.at(0).coefficients, ElementsAre(0.75, -0.6));
}

TEST_P(Trexio, AResultReplacesTheStatesAndKeepsTheRest) {
  const auto input = make([](trexio_t* made) {
    add_integrals(made);
    add_state(made, {3, 1, 5, 2, 6, 4}, {1, 0, 0});
    trexio_write_ao_num(made, 17);
    trexio_write_rdm_1e(made, one_body().data());
  });
  const System system = read_input(input, kAmple).system;
  const WaveFunction result{list_of(3, {6, 3}, {1, 4}), {{-1, {0.6, 0.8}}, {0, {0.8, -0.6}}}};
  write_wave_function(path("out.trexio"), result, input, system);
  EXPECT_EQ(read_input(input, kAmple).wave_function.determinants.size(), 3);
  write_wave_function(path("out.trexio"), result, path("out.trexio"), system);  // in place
  expect_sample(read_input(path("out.trexio"), kAmple).system.integrals, 3);

  trexio_exit_code code = TREXIO_SUCCESS;
  trexio_t* out = trexio_open(path("out.trexio").c_str(), 'r', GetParam(), &code);
  std::array<std::int32_t, 3> numbers{};
  trexio_read_ao_num(out, &numbers[0]);
  trexio_read_determinant_num(out, &numbers[1]);
  trexio_read_state_num(out, &numbers[2]);
  std::int64_t count = 2;
  std::array<std::int64_t, 4> words{};
  std::array<double, 2> second{};
  trexio_read_determinant_list(out, 0, &count, words.data());
  trexio_set_state(out, 1);
  trexio_read_determinant_coefficient(out, 0, &count, second.data());
  EXPECT_NE(trexio_has_rdm_1e(out), TREXIO_SUCCESS);
  trexio_close(out);
  EXPECT_THAT(numbers, ElementsAre(17, 2, 2));
  EXPECT_THAT(words, ElementsAre(6, 1, 3, 4));
  EXPECT_THAT(second, ElementsAre(0.8, -0.6));
}

TEST_P(Trexio, WhatIsMissingOrUnsupportedIsNamed) {
  EXPECT_THAT(refusal_for([](trexio_t*) {}), HasSubstr("has no one-electron integrals"));
  const auto add_one_body = [](trexio_t* made) {
    trexio_write_mo_1e_int_core_hamiltonian(made, one_body().data());
  };
  EXPECT_THAT(refusal_for(add_one_body), HasSubstr("has no two-electron integrals"));
  EXPECT_THAT(refusal_for([](trexio_t* made) {
                trexio_write_mo_spin(made, std::array{0, 0, 1}.data());
              }),
              HasSubstr("unrestricted"));
  EXPECT_THAT(refusal_for([](trexio_t* made) {
                add_integrals(made);
                trexio_write_mo_1e_int_core_hamiltonian_im(made, one_body().data());
              }),
              HasSubstr("complex"));
  EXPECT_THAT(refusal_for([&](trexio_t* made) {
                add_one_body(made);
                trexio_write_mo_2e_int_eri(made, 0, 1, std::array{3, 3, 3, 3}.data(), std::array{0.5}.data());
              }),
              HasSubstr("has the index 3"));
  EXPECT_THAT(refusal_for([](trexio_t* made) {
                add_integrals(made);
                add_state(made, {3, 1, 9, 1}, {1, 0});
              }),
              HasSubstr("determinant 2 occupies an orbital past the last"));
}

TEST_P(TrexioText, TheWideListOfLaterReleasesIsReadAndWritten) {
  const auto input = make([](trexio_t* made) {
    add_integrals(made);
    add_state(made, {3, 1}, {1});
  });
  const std::string wide = fmt::format("{:20} {:20} \n", 5, 2);
  file(wide, "in/determinant_list.txt");
  file(replaced(content_of(path("in/metadata.txt")), TREXIO_PACKAGE_VERSION, "2.6.1"), "in/metadata.txt");
  const Input read = read_input(input, kAmple);
  EXPECT_EQ(read.wave_function.determinants, list_of(3, {5}, {2}));
  write_wave_function(path("out/"), read.wave_function, input, read.system);
  EXPECT_EQ(content_of(path("out/determinant_list.txt")), wide);
}

TEST_P(TrexioText, AFolderWithAnyFileCutInHalfIsRefused) {
  for (const std::string name :
       {"nucleus.txt", "electron.txt", "mo.txt", "mo_1e_int.txt", "mo_2e_int_eri.txt",
        "mo_2e_int_eri.txt.size", "determinant_list.txt", "determinant_coefficient.txt"}) {
    const auto input = make([](trexio_t* made) {
      add_integrals(made);
      add_state(made, {3, 1, 5, 2}, {0.8, -0.6});
    });
    std::filesystem::resize_file(input / name, (std::filesystem::file_size(input / name) - 2) / 2);
    EXPECT_NE(refusal_of([&] { read_input(input, kAmple); }), "(accepted)") << name;
  }
}

}  // namespace
}  // namespace sigmaq
