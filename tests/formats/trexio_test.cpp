#include <functional>

#include "common/formats/output.h"
#include "common/formats/trexio_file.h"
#include "tests/formats/files.h"

namespace sigmaq {
namespace {

// The files are written by libtrexio itself, in the way of Quantum Package's exporter.
class Trexio : public WithFiles, public testing::WithParamInterface<back_end_t> {
 protected:
  std::filesystem::path make(const std::function<void(const TrexioFile&)>& fill) const {
    std::filesystem::remove_all(path("in"));
    TrexioFile made(path("in"), 'w', GetParam(), "in");
    made.call(SIGMAQ_TREXIO(write_mo_num), 3);
    made.call(SIGMAQ_TREXIO(write_electron_up_num), 2);
    made.call(SIGMAQ_TREXIO(write_electron_dn_num), 1);
    fill(made);
    made.close();
    return path("in");
  }

  static std::vector<double> one_body(double factor = 1) {
    std::vector<double> h(9);
    for (int i = 0; i < 9; ++i) h[i] = factor * real_h(i / 3, i % 3);
    return h;
  }

  static void add_two_body(const TrexioFile& made) {
    std::vector<std::int32_t> indices;
    std::vector<double> values;
    for_each_quadruple(3, [&](int i, int j, int k, int l) {
      if (i < k || j < l || i < j || (i == j && k < l)) return;
      indices.insert(indices.end(), {i, j, k, l});
      values.push_back(real_eri(i, k, j, l));
    });
    made.call(SIGMAQ_TREXIO(write_mo_2e_int_eri), 0, values.size(), indices.data(), values.data());
  }

  static void add_integrals(const TrexioFile& made) {
    made.call(SIGMAQ_TREXIO(write_nucleus_repulsion), 1.5);
    made.call(SIGMAQ_TREXIO(write_mo_1e_int_core_hamiltonian), one_body().data());
    add_two_body(made);
  }

  static void add_state(const TrexioFile& made, const std::vector<std::int64_t>& words,
                        const std::vector<double>& values) {
    made.call(SIGMAQ_TREXIO(write_determinant_list), 0, values.size(), words.data());
    made.call(SIGMAQ_TREXIO(write_determinant_coefficient), 0, values.size(), values.data());
  }

  std::string refusal_for(const std::function<void(const TrexioFile&)>& fill) const {
    return refusal_of([&] { read_input(make(fill), kAmple); });
  }
};

class TrexioText : public Trexio {};

INSTANTIATE_TEST_SUITE_P(BackEnds, Trexio, testing::Values(TREXIO_HDF5, TREXIO_TEXT));
INSTANTIATE_TEST_SUITE_P(BackEnds, TrexioText, testing::Values(TREXIO_TEXT));

TEST_P(Trexio, IntegralsClassesAndStatesAreRead) {
  const Input input = read_input(make([](const TrexioFile& made) {
                                   add_integrals(made);
                                   std::array classes = {"Core", "Active", "Deleted"};
                                   made.call(SIGMAQ_TREXIO(write_mo_class), classes.data(), 32);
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
  const auto parts = make([](const TrexioFile& made) {
    add_two_body(made);
    made.call(SIGMAQ_TREXIO(write_mo_1e_int_kinetic), one_body(-1).data());
    made.call(SIGMAQ_TREXIO(write_mo_1e_int_potential_n_e), one_body(1.5).data());
    made.call(SIGMAQ_TREXIO(write_mo_1e_int_ecp), one_body(0.5).data());
    made.call(SIGMAQ_TREXIO(write_nucleus_num), 2);
    made.call(SIGMAQ_TREXIO(write_nucleus_charge), std::array{3.0, 2.5}.data());
    made.call(SIGMAQ_TREXIO(write_nucleus_coord), std::array{0.0, 0.0, 1.0, 0.0, 3.0, 5.0}.data());
  });
  expect_sample(read_input(parts, kAmple).system.integrals, 3);
}

TEST_P(Trexio, NamedIrrepsGetMolprosNumbers) {
  const auto named = make([](const TrexioFile& made) {
    made.call(SIGMAQ_TREXIO(write_mo_1e_int_core_hamiltonian), std::array<double, 9>{-1}.data());
    made.call(SIGMAQ_TREXIO(write_mo_2e_int_eri), 0, 1, std::array{0, 0, 0, 0}.data(),
              std::array{0.5}.data());
    std::array names = {"Ag", "B1u", "B2g"};
    made.call(SIGMAQ_TREXIO(write_mo_symmetry), names.data(), 32);
  });
  EXPECT_THAT(read_input(named, kAmple).system.orbital_irreps, ElementsAre(0, 4, 5));
}

TEST_P(Trexio, ADeterminantOfSeveralConfigurationsHasTheSumOfItsCoefficients) {
  const auto expansion = make([](const TrexioFile& made) {
    add_state(made, {3, 1, 5, 2, 3, 1}, {0.5, -0.6, 0.25});
  });
  const WaveFunction read = read_determinants(expansion, std::array{Shape{3, 3}});
  EXPECT_EQ(read.determinants, list_of(3, {3, 5}, {1, 2}));
  EXPECT_THAT(read.states.at(0).coefficients, ElementsAre(0.75, -0.6));
}

TEST_P(Trexio, AResultReplacesTheStatesAndKeepsTheRest) {
  const auto input = make([](const TrexioFile& made) {
    add_integrals(made);
    add_state(made, {3, 1, 5, 2, 6, 4}, {1, 0, 0});
    made.call(SIGMAQ_TREXIO(write_ao_num), 17);
    made.call(SIGMAQ_TREXIO(write_rdm_1e), one_body().data());
  });
  const System system = read_input(input, kAmple).system;
  const WaveFunction result{list_of(3, {6, 3}, {1, 4}), {{-1, {0.6, 0.8}}, {0, {0.8, -0.6}}}};
  write_wave_function(path("out.trexio"), in_parts(result), input, system);
  EXPECT_EQ(read_input(input, kAmple).wave_function.determinants.size(), 3);
  write_wave_function(path("out.trexio"), in_parts(result), path("out.trexio"), system);  // in place
  expect_sample(read_input(path("out.trexio"), kAmple).system.integrals, 3);

  for (const auto& [name, values] :
       {std::pair("out.trexio", std::array{0.6, 0.8}), {"out.state2.trexio", {0.8, -0.6}}}) {
    const TrexioFile out(path(name));
    EXPECT_EQ(out.get(SIGMAQ_TREXIO(read_ao_num)), 17);
    EXPECT_EQ(out.get(SIGMAQ_TREXIO(read_determinant_num)), 2);
    EXPECT_EQ(out.get(SIGMAQ_TREXIO(read_state_num)), 2);
    std::int64_t count = 2;
    std::array<std::int64_t, 4> words{};
    std::array<double, 2> coefficients{};
    out.call(SIGMAQ_TREXIO(read_determinant_list), 0, &count, words.data());
    out.call(SIGMAQ_TREXIO(read_determinant_coefficient), 0, &count, coefficients.data());
    EXPECT_FALSE(out.has(SIGMAQ_TREXIO(has_rdm_1e)));
    EXPECT_THAT(words, ElementsAre(6, 1, 3, 4));
    EXPECT_EQ(coefficients, values);
  }
}

TEST_P(Trexio, WhatIsMissingOrUnsupportedIsNamed) {
  EXPECT_THAT(refusal_for([](const TrexioFile&) {}), HasSubstr("has no one-electron integrals"));
  const auto add_one_body = [](const TrexioFile& made) {
    made.call(SIGMAQ_TREXIO(write_mo_1e_int_core_hamiltonian), one_body().data());
  };
  EXPECT_THAT(refusal_for(add_one_body), HasSubstr("has no two-electron integrals"));
  EXPECT_THAT(refusal_for([](const TrexioFile& made) {
                made.call(SIGMAQ_TREXIO(write_mo_spin), std::array{0, 0, 1}.data());
              }),
              HasSubstr("unrestricted"));
  EXPECT_THAT(refusal_for([](const TrexioFile& made) {
                add_integrals(made);
                made.call(SIGMAQ_TREXIO(write_mo_1e_int_core_hamiltonian_im), one_body().data());
              }),
              HasSubstr("complex"));
  EXPECT_THAT(refusal_for([&](const TrexioFile& made) {
                add_one_body(made);
                made.call(SIGMAQ_TREXIO(write_mo_2e_int_eri), 0, 1, std::array{3, 3, 3, 3}.data(),
                          std::array{0.5}.data());
              }),
              HasSubstr("has the index 3"));
  EXPECT_THAT(refusal_for([](const TrexioFile& made) {
                add_integrals(made);
                add_state(made, {3, 1, 9, 1}, {1, 0});
              }),
              HasSubstr("determinant 2 occupies an orbital past the last"));
}

TEST_P(TrexioText, TheWideListOfLaterReleasesIsReadAndWritten) {
  const auto input = make([](const TrexioFile& made) {
    add_integrals(made);
    add_state(made, {3, 1}, {1});
  });
  const std::string wide = fmt::format("{:20} {:20} \n", 5, 2);
  file(wide, "in/determinant_list.txt");
  file("len_metadata_package_version 6\nmetadata_package_version\n2.6.1\n", "in/metadata.txt");
  const Input read = read_input(input, kAmple);
  EXPECT_EQ(read.wave_function.determinants, list_of(3, {5}, {2}));
  write_wave_function(path("out/"), in_parts(read.wave_function), input, read.system);
  EXPECT_EQ(content_of(path("out/determinant_list.txt")), wide);
}

TEST_P(TrexioText, AFolderWithAnyFileCutInHalfIsRefused) {
  for (const std::string name :
       {"nucleus.txt", "electron.txt", "mo.txt", "mo_1e_int.txt", "mo_2e_int_eri.txt",
        "mo_2e_int_eri.txt.size", "determinant_list.txt", "determinant_coefficient.txt"}) {
    const auto input = make([](const TrexioFile& made) {
      add_integrals(made);
      add_state(made, {3, 1, 5, 2}, {0.8, -0.6});
    });
    std::filesystem::resize_file(input / name, (std::filesystem::file_size(input / name) - 2) / 2);
    EXPECT_NE(refusal_of([&] { read_input(input, kAmple); }), "(accepted)") << name;
  }
}

}  // namespace
}  // namespace sigmaq
