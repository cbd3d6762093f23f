#include "tests/formats/files.h"

namespace sigmaq {
namespace {

class Lists : public WithFiles {
 protected:
  WaveFunction determinants(std::string_view text, const std::vector<Shape>& accepted = {{4, 4}}) const {
    return read_determinants(file(text), accepted);
  }
  StringList strings(std::string_view text, StringShape shape = {4, 2}) const {
    return read_strings(file(text), {&shape, 1});
  }

  const DeterminantList three_ = list_of(4, {0b0011, 0b0011, 0b1010}, {0b0011, 0b0101, 0b1010});
};

TEST_F(Lists, DeterminantsReadAlikeHoweverTheyWereSaved) {
  for (const std::string& text : std::vector<std::string>{
           "2200\n2ab0\n0202\n", "2200\r\n2AB0\r\n0202",
           "\xef\xbb\xbf# list\n\n2200 ! first\n\n  2aB0  \n0202\n", "2 2 0 0\n2 a b 0\n0\t2\t0\t2\n",
           "22 00\n2a b0\n02 02\n", "Determinants of H4\n\"2200\"\n'2ab0',\n|0202>\n",
           "0 2200\n1 2ab0\n2 0202\n", "1 2200\n2 2ab0\n3 0202\n", gzipped("2200\n2ab0\n0202\n")}) {
    const WaveFunction read = determinants(text);
    EXPECT_EQ(read.determinants, three_) << text;
    EXPECT_THAT(read.states, IsEmpty()) << text;
  }
}

TEST_F(Lists, ACoefficientColumnBecomesAState) {
  for (const std::string text :
       {"2200 1.0\n2ab0 -0.25\n0202 0\n", "1 2200\n-2.5D-1 2ab0\n0 0202\n",
        "1.0 2 2 0 0\n-.25 2 a b 0\n0 0 2 0 2\n", ",det,coefficient\n0,2200,1.0\n1,2ab0,-0.25\n2,0202,0.0\n",
        "2200;1.0\n2ab0;-0.25\n2200;1\n0202;0\n",
        "   0   1.00   2 2 0 0\n   1  -0.25   2 a b 0\n   2   0.00   0 2 0 2\n"}) {
    const WaveFunction read = determinants(text);
    EXPECT_EQ(read.determinants, three_) << text;
    ASSERT_EQ(read.states.size(), 1) << text;
    EXPECT_THAT(read.states[0].coefficients, ElementsAre(1, -0.25, 0)) << text;
  }
}

TEST_F(Lists, TheStatesInDicesOutputShareOneList) {
  const WaveFunction read = determinants(
      "*****\nnocc 4\n0 1 2 3\nend\n   0    0    1.00e-02   27   -2.1   0.01\n\n"
      "Printing most important determinants\n Det     weight  Determinant string\n"
      "State :   0\n   0   0.9   2 2 0 0 \n   1  -0.1   2 a b 0 \n   2   0.0   2 2 0 0 \n"
      "State :   1\n   0   0.8   0 2 0 2 \n   1   0.2   2 2 0 0 \n\n*****\nPERTURBATION THEORY STEP\n 1 2 "
      "3\n");
  EXPECT_EQ(read.determinants, three_);
  ASSERT_EQ(read.states.size(), 2);
  EXPECT_THAT(read.states[0].coefficients, ElementsAre(0.9, -0.1, 0));
  EXPECT_THAT(read.states[1].coefficients, ElementsAre(0.2, 0, 0.8));
}

TEST_F(Lists, EitherAcceptedShapeIsReadButNotBoth) {
  const std::vector<Shape> shapes = {{2, 2}, {4, 4}};
  EXPECT_EQ(determinants("ab\n", shapes).determinants, list_of(2, {1}, {2}));
  EXPECT_EQ(determinants("2aa0\n", shapes).determinants, list_of(4, {7}, {1}));
  EXPECT_THAT(refusal_of([&] { determinants("ab\n2200\n", shapes); }),
              HasSubstr("f:2: the determinant has 4 orbitals"));
}

TEST_F(Lists, RandomListsOfAnyWidthAreReadBitForBit) {
  std::mt19937 random(1);
  for (const int n : {1, 7, 8, 9, 63, 64, 65, 128, 129, 1000, kMostOrbitals}) {
    std::string line(n, '0');
    for (char& c : line) c = "02abAB"[random() % 6];
    DeterminantList expected{StringList(n, 300), StringList(n, 300)};
    std::string text;
    for (std::size_t i = 0; i < expected.size(); ++i) {
      std::ranges::shuffle(line, random);
      text += line + "\n";
      for (int p = 0; p < n; ++p) {
        if (line[p] == '2' || std::tolower(line[p]) == 'a') toggle(expected.alpha[i], p);
        if (line[p] == '2' || std::tolower(line[p]) == 'b') toggle(expected.beta[i], p);
      }
    }
    const int electrons = electrons_in(expected.alpha[0]) + electrons_in(expected.beta[0]);
    EXPECT_EQ(determinants(text, {{n, electrons}}).determinants, expected) << n;
  }
}

TEST_F(Lists, ALongListKeepsItsOrderAndItsLineNumbersWhateverInterruptsIt) {
  constexpr std::size_t kRows = 60'000;
  for (const std::string ending : {"\n", "\r\n", "\r"}) {
    std::mt19937 random(2);
    DeterminantList expected{StringList(9, kRows), StringList(9, kRows)};
    std::string text, line = "22ab00000";
    std::size_t lines = 0;
    for (std::size_t i = 0; i < kRows; ++i, ++lines) {
      // The first is as long as a row.
      const std::array interruptions{"# 2ab0000", "", "# more"};
      if (random() % 7000 == 0) text += interruptions.at(random() % 3) + ending, ++lines;
      std::ranges::shuffle(line, random);
      text.append(line).append(random() % 9000 == 0 ? " " : "").append(ending);
      for (int p = 0; p < 9; ++p) {
        if (line[p] == '2' || line[p] == 'a') toggle(expected.alpha[i], p);
        if (line[p] == '2' || line[p] == 'b') toggle(expected.beta[i], p);
      }
    }
    EXPECT_EQ(determinants(text, {{9, 6}}).determinants, expected);
    EXPECT_EQ(determinants(text.substr(0, text.size() - ending.size()), {{9, 6}}).determinants, expected);
    EXPECT_THAT(refusal_of([&] {
                  determinants(fmt::format("{0}22aa00000{1}{0}", text, ending), {{9, 6}});
                }),
                HasSubstr(fmt::format("f:{}: the determinant has 4 alpha", lines + 1)));
  }
}

TEST_F(Lists, NoOtherByteIsTakenForAnOccupation) {
  for (int code = 0; code < 256; ++code) {
    int accepted = 0;
    for (const std::string rest : {"2200", "2a00", "2b00", "2000"}) {
      const std::string text = "22000\n" + (char(code) + rest) + "\n";
      accepted += refusal_of([&] { determinants(text, {{5, 4}}); }) == "(accepted)" ? 1 : 0;
    }
    if (code == '#' || code == '!') continue;  // they start a comment
    EXPECT_EQ(accepted, std::string_view("02abAB").find(char(code)) == std::string_view::npos ? 0 : 1)
        << code;
  }
}

TEST_F(Lists, ABadListIsNamedWithItsLine) {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"# nothing\n", "f: there are no determinants"},
           {"22000\n",
            "f:1: the determinant has 4 electrons in 5 orbitals, but the integrals call for 4 in 4"},
           {"2 2 0 0 0\n", "f:1: the determinant has 4 electrons in 5 orbitals"},
           {"2220\n", "f:1: the determinant has 6 electrons in 4 orbitals"},
           {"22x0\n2200\n", "f:1: expected one of the characters"},
           {"uudd\n2200\n", "f:1: expected one of the characters"},
           {"2200\n2110\n", "f:2: expected one of the characters"},
           {"2200\n202\n", "f:2: the determinant has 3 orbitals, but the first has 4"},
           {"2200\n2aa0\n",
            "f:2: the determinant has 3 alpha and 1 beta electrons, but the first has 2 and 2"},
           {"2200 0.9\n2020\n", "f:2: expected 1 numbers beside the occupations"},
           {"2200 0.9\n2020 nan\n", "f:2: \"nan\" is neither a number"},
           {"0.9 2 2 0 0 reference\n0.1 2 0 2 0\n", "f:1: \"reference\" is neither a number"},
           {"2200 0.9\n2020 (0.1)\n", "f:2: brackets around \"0.1\" may mean a negative number"},
           {"2200 0,9\n2020 -0,1\n", "f:1: \"2200 0,9\" has a decimal comma"},
           {"0,9;2200\n-0,1;2020\n", "f:1: \"0,9;2200\" has a decimal comma"},
           {"2200 0.9\n2020 0.1\n2200 0.8\n", "f:3: the determinant of line 1 comes again"}})
    EXPECT_THAT(refusal_of([&, text = text] { determinants(text); }), HasSubstr(cause));
}

TEST_F(Lists, ASpreadsheetsFailedCellIsNoComment) {
  for (const std::string cell : {"#N/A",    "#REF!",   "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!",     "#SPILL!",
                                 "#ERROR!", "#NV",     "#WERT!",  "#N/D",    "#¡REF!", "#¿NOMBRE?", "#Н/Д",
                                 "#ЗНАЧ!",  "#SAKNAS", "#n/a",    "#Div/0!", "####",   "########"}) {
    const auto expect_named = [&](int line, const auto& read) {
      EXPECT_THAT(refusal_of(read), AllOf(HasSubstr(fmt::format("f:{}: ", line)), HasSubstr("a spreadsheet")))
          << cell;
    };
    for (const auto& [text, line] : std::vector<std::pair<std::string, int>>{
             {"@\n2200\n", 1},
             {"2200\n@\n0202\n", 2},
             {"2200\n \"@\"", 2},
             {"@,2200\n0.1,0202\n", 1},
             {"0.9;2200\n@;0202\n", 2},
             {"2200\t0.9\n@\t0.1\n", 2},
             {"2200,0.9\n@,@\n", 2},
             {"2200,0.9,@\n", 1},
             {"Printing most important determinants\n0 0.9 2 2 0 0\n@ 0.1 0 2 0 2\n", 3}})
      expect_named(line, [&, text = text] { determinants(replaced(text, "@", cell)); });
    expect_named(2, [&] { strings("0011\n" + cell + "\n"); });
    expect_named(2, [&] { strings("0011,5\n" + cell + ",4\n"); });
    expect_named(3, [&] { read(header(2) + cell + " 1 1 1 1\n" + restricted_body(2)); });
    expect_named(1, [&] { read(header(2, "ISYM=" + cell + ",1") + restricted_body(2)); });
  }
}

TEST_F(Lists, CommentsThatResembleAFailedCellStayComments) {
  for (const std::string comment :
       {"# N/A", "#H2/STO-3G", "#HF/6-31G*", "#NB!", "#note!", "#NORB", "#2200", "## 2200",
        "#### doubles ####", "#!/bin/cat", "#", "#1/2", "########################", "# #REF!", "! #N/A"})
    EXPECT_EQ(determinants(replaced("@\n2200\n@\n2ab0 @\n0202\n", "@", comment)).determinants, three_)
        << comment;
  EXPECT_EQ(determinants("####\n# H4\n####\n2200\n2ab0\n0202\n").determinants, three_);
  EXPECT_EQ(determinants("####\n2200 1\n####\n2ab0 0\n0202 0\n").determinants, three_);
  expect_sample(read(header(2) + "####\n" + restricted_body(2)).system.integrals, 2);
}

TEST_F(Lists, StringsHaveOrbitalOneRightmost) {
  for (const std::string text : {"0011\n1010\n", "\xef\xbb\xbf# alpha\r\n0 0 1 1\r\n\r\n1 0 1 0",
                                 "0b11\n0b1010\n", "string,count\n\"0011\",57\n\"1010\",1\n"})
    EXPECT_THAT(strings(text).bits(), ElementsAre(0b0011, 0b1010)) << text;
  EXPECT_THAT(strings("10" + std::string(64, '0') + "\n", {66, 1}).bits(), ElementsAre(0, 2));
}

TEST_F(Lists, ABadStringIsNamedWithItsLine) {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"\n", "f: there are no bit strings"},
           {"0111\n", "f:1: the string has 3 electrons in 4 orbitals, but the integrals call for 2 in 4"},
           {"0011\n101\n", "f:2: the string has 2 electrons in 3 orbitals"},
           {"0011\n0021\n", "f:2: expected one of the characters 01"}})
    EXPECT_THAT(refusal_of([&, text = text] { strings(text); }), HasSubstr(cause));
}

}  // namespace
}  // namespace sigmaq
