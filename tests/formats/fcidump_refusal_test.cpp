#include "tests/formats/files.h"

namespace sigmaq {
namespace {

using BadFcidump = WithFiles;
using Cases = std::vector<std::pair<std::string, std::string>>;

TEST_F(BadFcidump, ABadHeaderIsNamedWithItsLine) {
  for (const auto& [text, cause] :
       Cases{{"", "f: the file is empty"},
             {"2200\n2020\n", "f: there is no &FCI header"},
             {std::string("BZh9\0\1", 6), "f: this is not text"},
             {"&FCI NORB=2,NELEC=2\n1.0 1 1 1 1\n", "f:1: the header is not closed"},
             {"&FCI NELEC=2\n/\n", "f:2: the header has no NORB"},
             {"&FCI NORB=2\n/\n", "f:2: the header has no NELEC"},
             {"&FCI NORB=two/\n", "f:1: NORB takes whole numbers, not \"TWO\""},
             {"&FCI NORB=0,NELEC=0/\n", "f:1: NORB=0, but there must be from 1 to 1024"},
             {"&FCI NORB=4294967298,NELEC=2/\n", "f:1: NORB=4294967298, but"},
             {"&FCI NORB=2,NELEC=2,\nORBSYM=999999999999*1/\n", "f:2: the header has more than"},
             {"&FCI NORB=2,\nNORB=3/\n", "f:2: the header gives \"NORB\" twice"},
             {"&FCI NORB=2,\nNELEC=5/\n", "f:2: NELEC=5, but 2 orbitals hold from 0 to 4"},
             {"&FCI NORB=2,NELEC=1,1/\n", "f:1: NELEC takes one number"},
             {"&FCI NORB=2,NELEC=2,MS2=1/\n", "f:1: MS2=1 is impossible"},
             {"&FCI NORB=2,NELEC=4,MS2=2/\n", "f:1: MS2=2 is impossible"},
             {"&FCI NORB=2,NELEC=2,UHF=maybe/\n", "f:1: UHF is true or false"},
             {"&FCI NORB=2,NELEC=2,TREL=.TRUE./\n", "f:1: TREL marks complex"},
             {"&FCI NORB=2,NELEC=2 &END 1.0 1 1 1 1\n", "f:1: an integral stands in the line that closes"},
             {"&FCI NORB=2,NELEC=2,ORBSYM=1,2,ISYM=9/\n0 0 0 0 0\n", "f:1: ISYM=9, but"}})
    EXPECT_THAT(refusal(text), HasSubstr(cause));
}

TEST_F(BadFcidump, ABadLineIsNamed) {
  for (const auto& [line, cause] : Cases{{"0.5 3 1 1 1", "orbital 3, but NORB=2"},
                                         {"0.5 3 3 1 1", "orbital 3, but NORB=2"},
                                         {"0.5 65537 1 1 1", "orbital 65537, but NORB=2"},
                                         {"0.5 4294967297 1 1 1", "orbital 4294967297, but NORB=2"},
                                         {"0.5 1 1 1", "expected a value and four indices"},
                                         {"0.5 1 1 1 1 1", "expected a value and four indices"},
                                         {"0.5 1 -1 1 1", "\"-1\" is not an orbital index"},
                                         {"1 1 1 1 0.5", "\"0.5\" is not an orbital index"},
                                         {"0.5 0 0 1 1", "the indices 0 0 1 1 name no integral"},
                                         {"NaN 1 1 1 1", "\"NaN\" is not a finite number"},
                                         {"1e999 1 1 1 1", "\"1e999\" is not a finite number"},
                                         {"****** 1 1 1 1", "\"******\" is not a finite number"},
                                         {"0,5 1 1 1 1", "\"0,5 1 1 1 1\" has a decimal comma"},
                                         {"(0.5,0.1) 1 2 1 1", "the integrals are complex"},
                                         {"(0.5,0.1) 1 2 1", "the integrals are complex"},
                                         {"0.5 0.1 1 2 1 1", "the integrals are complex"},
                                         {"&FCI NORB=2", "a second header"}})
    EXPECT_THAT(refusal(header(2) + line + "\n" + restricted_body(2)), HasSubstr("f:3: " + cause));
}

TEST_F(BadFcidump, AHamiltonianThatCannotBeSolvedIsRefusedByName) {
  for (const auto& [text, cause] : Cases{
           {header(2) + "0.5 1 2 0 0\n0.6 2 1 0 0\n", "non-Hermitian: h(2,1) is 0.6 but h(1,2) is 0.5"},
           {header(2) + "0.5 1 1 1 2\n0.6 1 1 2 1\n", "non-Hermitian: (1 1|1 2) is 0.5 but (1 1|2 1) is 0.6"},
           {header(2, "ITGENERAL=1") + "0.5 1 2 0 0\n", "non-Hermitian"},
           {header(2, "IGENERAL=1") + "0.5 1 2 1 1\n", "non-Hermitian"},
           {header(2) + "0.5 1 1 1 2\n0.6 1 2 1 1\n", "not symmetric in its electrons"},
           {header(2, "UHF=T") + "0.5 1 2 0 0\n", "integrals flip spins"},
           {header(2, "IGENERAL=1") + "0.5 1 1 1 1\n0.5 2 2 2 2\n0.5 1 1 2 2\n", "general spin orbitals"},
           {header(2) + "2.0 0 0 0 0\n", "f:4: a second core energy"}})
    EXPECT_THAT(refusal(text + "1.0 0 0 0 0\n"), HasSubstr(cause));
}

TEST_F(BadFcidump, AFileCutAnywhereIsRefusedUnlessOnlyItsCoreEnergyIsGone) {
  for (const std::string& whole : {header(3) + restricted_body(3), header(2, "IUHF=1") + blocks_body(2)}) {
    const std::size_t last_line = whole.rfind('\n', whole.size() - 2);
    const std::size_t last_value = whole.find_first_not_of(" \n", last_line);
    for (std::size_t size = 0; size + 1 < whole.size(); ++size) {
      const std::string cut = whole.substr(0, size);
      if (refusal(cut) != "(accepted)") continue;
      EXPECT_TRUE(size >= last_line && size <= last_value) << cut;
      EXPECT_THAT(read(cut).notes, ElementsAre(HasSubstr("no core energy")));
    }
  }
}

TEST_F(BadFcidump, AFileThatStartsWithItsOneBodyPartShowsACutToo) {
  const std::string text = header(6) + one_body_lines(6, 0, from_one) + two_body_lines(6, 0, 0, from_one);
  EXPECT_THAT(refusal(text.substr(0, text.find('\n', text.size() / 2))), HasSubstr("looks truncated"));
}

TEST_F(BadFcidump, AMoleculeThatLacksTheOneBodyPartOfAnOrbitalIsRefused) {
  const std::string text =
      header(3) + two_body_lines(3, 0, 0, from_one) + one_body_lines(2, 0, from_one) + "1 0 0 0 0\n";
  EXPECT_THAT(refusal(text), HasSubstr("incomplete: it has no h(3,3)"));
  EXPECT_EQ(refusal(text + "0 3 3 0 0\n"), "(accepted)");
}

TEST_F(BadFcidump, DamagedGzipIsRefused) {
  std::string packed = gzipped(header(3) + restricted_body(3));
  for (const std::size_t size : {std::size_t{5}, packed.size() / 2, packed.size() - 1})
    EXPECT_THAT(refusal(packed.substr(0, size)), HasSubstr("truncated"));
  packed[packed.size() - 6] ^= 1;  // in the checksum
  EXPECT_THAT(refusal(packed), HasSubstr("the gzip data is damaged"));
}

TEST_F(BadFcidump, AnEndlessLineIsRefusedBeforeItsEnd) {
  // The damage after the long line would be reported if the reader went that far.
  const std::string endless = gzipped(std::string(4 << 20, '1')) + "damage";
  EXPECT_THAT(refusal(endless), HasSubstr("f:1: the line is longer than the limit"));
  EXPECT_THAT(refusal(gzipped(header(2)) + endless), HasSubstr("f:3: the line is longer than the limit"));
}

TEST_F(BadFcidump, IntegralsPastTheMemoryAllowedAreRefused) {
  const auto large = file(header(20) + restricted_body(20));
  EXPECT_THAT(refusal_of([&] { read_input(large, {1, 100 << 10}); }), HasSubstr("raise memory"));
}

TEST_F(BadFcidump, AMissingFileAndADirectoryAreNamed) {
  EXPECT_THAT(refusal_of([&] { read_input(path("absent"), kAmple); }), HasSubstr("absent: No such file"));
  EXPECT_THAT(refusal_of([&] { read_input(path(""), kAmple); }), HasSubstr("is a directory"));
}

}  // namespace
}  // namespace sigmaq
