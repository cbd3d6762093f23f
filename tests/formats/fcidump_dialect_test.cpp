#include "tests/formats/files.h"

namespace sigmaq {
namespace {

using Fcidump = WithFiles;

TEST_F(Fcidump, EveryWritersHeaderIsRead) {
  for (const std::string text : {
           " &FCI NORB=  3,NELEC=  3,MS2= 1,\n  ORBSYM=1,1,1,\n  ISYM=1,\n /\n",              // Molpro
           " &FCI NORB=   3,NELEC= 3,MS2=1,\n  ORBSYM=0,0,0\n  ISYM=1,\n &END\n",             // PySCF
           "&FCI\nNORB=3,\nNELEC=3,\nMS2=1,\nUHF=.FALSE.,\nORBSYM=1,1,1,\nISYM=1,\n&END\n",   // Psi4
           "  &FCI NORB=  3,NELEC=  3,MS2=  1,\n  ORBSYM= 1, 1, 1,\n  ISYM=0\n &END\n",       // OpenMolcas
           " &FCI NORB=    3 , NELEC=    3 , MS2=    1 ,\n ORBSYM=1,1,1,\n ISYM=0,\n /\n",    // QP
           "&FCI NORB=3 NELEC=3,MS2=1 UHF=.FALSE.\n SYMLZ=-20,0,1,\n NPROP = 1 1 1\n&End\n",  // NECI
           "&FCI NORB=   3,NELEC=   3,MS2=   1,\n ORBSYM=1,1,1,,\n ISYM=1,\n&END\n",          // Qiskit
           " $fci ms2=1 nelec=3 orbsym=3*1 norb=3 uhf=f $end\n",
           "Water, 6-31G\n\n&FCI NORB\n=3, !NORB=4\nNELEC=3 MS2=+1 T='a/b &END ! x=y' /\n",
           "&FCI NORB=3,NELEC=3,MS2=1,ORBSYM(1)=1,ORBSYM(2:3)=1,1,FOCK=-0.1,2.5D0,FILE=run/a,/\n",
       }) {
    SCOPED_TRACE(text);
    const Input input = read(text + restricted_body(3));
    expect_sample(input.system.integrals, 3);
    EXPECT_THAT(input.system.electrons, ElementsAre(2, 1));
    EXPECT_THAT(input.notes, IsEmpty());
  }
}

TEST_F(Fcidump, EveryNumberFormIsRead) {
  for (const auto& [text, value] : std::vector<std::pair<std::string, double>>{{"1.25D-01", 0.125},
                                                                               {"-.125d+1", -1.25},
                                                                               {"+2.", 2},
                                                                               {"3", 3},
                                                                               {"1.5Q0", 1.5},
                                                                               {"0.5-101", 0.5e-101},
                                                                               {"1E2", 100},
                                                                               {"1e-400", 0},
                                                                               {"(0.75,-0)", 0.75},
                                                                               {"( 0.75 , 1e-17 )", 0.75},
                                                                               {"0.75 0.000", 0.75},
                                                                               {"\u22120.5", -0.5}})
    EXPECT_EQ(read(header(1) + text + " 1 1 0 0\n0 0 0 0 0\n").system.integrals.h(kAlpha, 0, 0), value)
        << text;
}

TEST_F(Fcidump, AFileReadsAlikeHoweverItWasSaved) {
  const std::string body = restricted_body(9);
  const std::string clean = header(9) + body;
  std::string utf16 = "\xff\xfe";
  for (const char c : clean) utf16 += {c, '\0'};
  for (const std::string& text :
       {replaced(clean, "\n", "\r\n"), replaced(clean, "\n", "\r"), replaced(clean, " ", "\t"),
        replaced(clean, " ", "\u00a0"), "\xef\xbb\xbf" + clean, utf16, clean.substr(0, clean.size() - 1),
        replaced(clean, "\n", " ! note\n\n# note\n"), header(9) + replaced(body, "e", "D"),
        header(9) + replaced(body, "  ", ","), gzipped(clean), gzipped(utf16),
        gzipped(clean.substr(0, 999)) + gzipped(clean.substr(999)) + std::string(9, '\0')}) {
    SCOPED_TRACE(text.substr(0, 80));
    expect_sample(read(text).system.integrals, 9);
  }
}

TEST_F(Fcidump, AFileOfManyBuffersIsReadWhole) {
  const std::string text = header(20) + restricted_body(20);
  expect_sample(read(text).system.integrals, 20);
  expect_sample(read(gzipped(text)).system.integrals, 20);
}

TEST_F(Fcidump, ARepeatIsAssignedAndAnOrbitalEnergyIgnored) {
  const Input input = read(header(2) + "9.0 2 1 2 1\n9.0 2 1 0 0\n" + restricted_body(2) + "-7.0 1 0 0 0\n");
  expect_sample(input.system.integrals, 2);
  EXPECT_THAT(input.notes, ElementsAre(HasSubstr("listed again with another value: 2")));
}

TEST_F(Fcidump, RealIntegralsMayBeSpelledAndRepeatedInAnyWay) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    const int n = 2 + int(seed % 4);
    std::string text = header(n);
    for_each_quadruple(n, [&](int p, int q, int r, int s) {
      if (p < q || r < s || p * n + q < r * n + s) return;
      for (unsigned copies = n > 2 && random() % 4 == 0 ? 2 : 1; copies > 0; --copies) {
        if (random() % 2 == 0) std::swap(p, q);
        if (random() % 2 == 0) std::swap(r, s);
        if (random() % 2 == 0) std::swap(p, r), std::swap(q, s);
        text += integral_line(real_eri(p, q, r, s), p + 1, q + 1, r + 1, s + 1);
      }
    });
    SCOPED_TRACE(seed);
    expect_sample(read(text + one_body_lines(n, 0, from_one) + "1.5 0 0 0 0").system.integrals, n);
  }
}

TEST_F(Fcidump, HubbardRingsInMomentumSpaceStayFourFold) {
  for (int n = 3; n <= 8; ++n) {
    for (const bool lists_all : {true, false}) {
      const auto eri = [n](int p, int q, int r, int s) { return (p - q + r - s) % n == 0 ? 0.5 : 0; };
      std::string body;
      for_each_quadruple(n, [&](int p, int q, int r, int s) {
        const std::array spelling{p, q, r, s};
        const bool is_first =
            spelling == std::max<std::array<int, 4>>({spelling, {r, s, p, q}, {q, p, s, r}, {s, r, q, p}});
        if (eri(p, q, r, s) != 0 && (lists_all || is_first))
          body += integral_line(0.5, p + 1, q + 1, r + 1, s + 1);
      });
      for (int p = 1; p <= n; ++p) body += p % 3 == 0 ? "" : integral_line(p, p, p, 0, 0);
      SCOPED_TRACE(fmt::format("{} sites, {}", n, lists_all));
      // So few lines could also be real orbitals, spelled at random.
      const bool is_ambiguous = !lists_all && n <= 4;
      if (is_ambiguous) {
        EXPECT_THAT(refusal(header(n) + body), HasSubstr("add PERMSYM"));
      }
      for (const std::string key : {is_ambiguous ? "PERMSYM=4" : "", "SYMLZ=0,1,-1"})
        EXPECT_TRUE(holds(*read(header(n, key) + body).system.integrals.opposite_spin, n, eri));
    }
  }
}

TEST_F(Fcidump, PartnersOfUnequalValueMeanFourFold) {
  const std::string body = "0.3 1 2 2 1\n0.1 2 1 2 1\n0 0 0 0 0\n";
  const Input input = read(header(2) + body);
  EXPECT_THAT(input.format, HasSubstr("4-fold"));
  EXPECT_EQ((*input.system.integrals.opposite_spin)(1, 0, 0, 1), 0.3);
  EXPECT_EQ((*input.system.integrals.opposite_spin)(0, 1, 0, 1), 0.1);
  EXPECT_THAT(refusal(header(2, "PERMSYM=8") + body), HasSubstr("PERMSYM is 8, yet"));
}

TEST_F(Fcidump, AnExchangeIntegralAloneImpliesPairHopping) {
  for (const std::string line : {"0.3 1 2 2 1", "0.3 1 2 1 2"}) {
    const Input input = read(header(2) + line + "\n0 0 0 0 0\n");
    EXPECT_EQ((*input.system.integrals.opposite_spin)(1, 0, 1, 0), 0.3);
    EXPECT_EQ((*input.system.integrals.opposite_spin)(1, 0, 0, 1), 0.3);
  }
}

TEST_F(Fcidump, APairingModelMustSayWhatItMeans) {
  const std::string body = "-0.3 1 2 1 2\n-0.3 2 1 2 1\n0 0 0 0 0\n";
  EXPECT_THAT(refusal(header(2) + body), HasSubstr("add PERMSYM"));
  for (const auto& [key, exchange] : {std::pair{"PERMSYM=4", 0.0}, {"IGENERAL=1", 0.0}, {"PERMSYM=8", -0.3}})
    EXPECT_EQ((*read(header(2, key) + body).system.integrals.opposite_spin)(0, 1, 1, 0), exchange) << key;
}

TEST_F(Fcidump, TheThreeUnrestrictedLayoutsGiveTheSameIntegrals) {
  const auto spin_orbitals = [](auto number) {
    return two_body_lines(3, 0, 0, number) + two_body_lines(3, 1, 0, number) +
           two_body_lines(3, 1, 1, number) + one_body_lines(3, 0, number) + one_body_lines(3, 1, number) +
           "1.5 0 0 0 0\n";
  };
  const std::string interleaved = spin_orbitals([](int p, int spin) { return 2 * p + spin + 1; });
  for (const std::string& text :
       {header(3, "IUHF=1") + blocks_body(3), header(3) + blocks_body(3),
        header(6, "UHF=.TRUE.") + interleaved, header(3, "UHF=T") + interleaved,
        header(3) + spin_orbitals([](int p, int spin) { return p + 3 * spin + 1; })}) {
    const Input input = read(text);
    SCOPED_TRACE(input.format);
    expect_sample(input.system.integrals, 3, 1);
  }
}

TEST_F(Fcidump, EqualSpinBlocksAreRestricted) {
  expect_sample(read(header(3, "IUHF=1") + blocks_body(3, 0)).system.integrals, 3);
}

// Orbitals 1 to 4 have the four irreps of a group such as C2v, in any order.
constexpr const char* kFourIrreps = "0.1 4 3 2 1\n0.2 2 1 2 1\n-1 1 1 0 0\n0 0 0 0 0\n";

TEST_F(Fcidump, OrbsymIsReadInTheConventionThatTheIntegralsObey) {
  const auto labels = [&](const char* orbsym) {
    return read(header(4, orbsym) + kFourIrreps).system.orbital_irreps;
  };
  EXPECT_THAT(labels("ORBSYM=1,2,3,4"), ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(labels("ORBSYM=1,2,3,4,0,0"), ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(labels("ORBSYM=0,1,2,3"), ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(labels("ORBSYM=10,11,2,23"), ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(labels("ORBSYM=1,2,4,7"), ElementsAre(1, 2, 4, 7));  // from 0, without a 0 to show it
}

TEST_F(Fcidump, OrbsymThatDoesNotFitIsDroppedWithIsym) {
  for (const std::string orbsym : {"ORBSYM=1,1,1,2", "ORBSYM=1,2,3", "ORBSYM=1,5,-5,8"}) {
    const Input input = read(header(4, orbsym + ",ISYM=2") + kFourIrreps);
    EXPECT_THAT(input.system.orbital_irreps, ElementsAre(0, 0, 0, 0));
    EXPECT_EQ(input.system.isym, std::nullopt);
    EXPECT_THAT(input.notes, ElementsAre(HasSubstr("ORBSYM is ignored"), HasSubstr("ISYM=2 is ignored")));
  }
}

TEST_F(Fcidump, OnlyOpenMolcasCountsIsymFromZero) {
  const auto isym = [&](const std::string& start, const std::string& end) {
    return read(start + "&FCI NORB=  4,NELEC=  2,MS2=  0,\n  ORBSYM= 1, 2, 3, 4,\n  ISYM=" + end +
                kFourIrreps)
        .system.isym;
  };
  EXPECT_EQ(isym("  ", "3\n &END\n"), 4);
  EXPECT_EQ(isym("  ", "1\r\n &END\r\n"), 2);
  EXPECT_EQ(isym("  ", "0\n &END\n"), std::nullopt);
  EXPECT_EQ(isym(" ", "3,\n &END\n"), 3);
  EXPECT_EQ(isym(" ", "3\n &END\n"), 3);
}

TEST_F(Fcidump, NoiseThatBreaksTheGroupIsErased) {
  const System system =
      read(header(4, "ORBSYM=1,2,3,4,ISYM=3") + "1e-9 2 1 1 1\n1e-9 2 1 0 0\n" + kFourIrreps).system;
  EXPECT_EQ(system.isym, 3);
  EXPECT_EQ((*system.integrals.opposite_spin)(1, 0, 0, 0), 0);
  EXPECT_EQ(system.integrals.h(kAlpha, 1, 0), 0);
}

TEST_F(Fcidump, UnusualElectronCountsAreRead) {
  const auto electrons = [&](const std::string& keys) {
    return read("&FCI NORB=2," + keys + "/\n" + restricted_body(2)).system.electrons;
  };
  EXPECT_THAT(electrons("NELEC=3,MS2=0"), ElementsAre(2, 1));
  EXPECT_THAT(electrons("NELEC=3,MS2=-1"), ElementsAre(1, 2));
  EXPECT_THAT(electrons("NELEC=0"), ElementsAre(0, 0));
  EXPECT_THAT(electrons("NELEC=4"), ElementsAre(2, 2));
}

TEST_F(Fcidump, ALatticeOfTheMostOrbitalsNeedsLittleMemoryAndNoCoreEnergy) {
  std::string text = header(kMostOrbitals);
  for (int p = 1; p <= kMostOrbitals; ++p) text += integral_line(4, p, p, p, p);
  for (int p = 1; p < kMostOrbitals; ++p) text += integral_line(-1, p, p + 1, 0, 0);
  const Integrals integrals = read_input(file(text), {1, 32 << 20}).system.integrals;
  EXPECT_EQ((*integrals.opposite_spin)(1023, 1023, 1023, 1023), 4);
  EXPECT_EQ(integrals.h(kBeta, 1023, 1022), -1);
  EXPECT_LT(integrals.opposite_spin->bytes(), 1 << 20);
}

}  // namespace
}  // namespace sigmaq
