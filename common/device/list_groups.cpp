// The list kernel. Its index comes in passes, each for a range of alpha remainders, and a pass that does not
// fit the memory is built again for each product.
#include <map>

#include "common/chemistry/buckets.h"
#include "common/device/terms.h"
#include "common/sigma/pair_integrals.h"

namespace sigmaq::device {
namespace {

// For its key and place, their copies in the sort, the search for groups and the member that it becomes.
constexpr std::size_t kBytesOfAnEntry = 48;
// A pass may take so many batches of scratch, if they are spare. Each pass reads all determinants.
constexpr std::size_t kBatchesOfAPass = 6;

// What remains of the strings of one spin.
struct Remainders {
  Removals on_host;
  DeviceLists<Remains> of_string;
};

struct PairMatrix {
  Array<Index> codes;
  Array<PairColumn> columns;
  Array<double> values;
};

struct Members {
  Array<Index> places;
  Array<std::uint16_t> pairs;
  Array<InGroup> in_group;
  double elements = 0;  // of V, that a product takes

  std::size_t bytes() const { return places.bytes() + pairs.bytes() + in_group.bytes(); }
};

struct Pass {
  PairKind kind;
  Interval alpha_remainders;
  std::optional<Members> kept{};
  bool was_built = false;
};

struct SliceIndex {
  Array<Strings> determinants;
  Array<std::uint8_t> targets;
  std::vector<Pass> passes;
};

int alpha_electrons_of(PairKind kind) {
  if (kind == kOppositeSpins) return 1;
  return kind == kBothAlpha ? 2 : 0;
}

Removals whole_strings(const StringSet& strings) {
  Removals removals{.of_string = {}, .remainders = strings.size(), .most_of_a_string = 1};
  removals.of_string.items.resize(strings.size());
  for (std::uint32_t id = 0; id < strings.size(); ++id) {
    removals.of_string.items[id] = {id, 0};
    removals.of_string.start.push_back(id + 1);
  }
  return removals;
}

class ListGroups : public Term {
 public:
  ListGroups(Workshop& workshop, double rounder)
      : workshop_(workshop), device_(workshop.device), rounder_(rounder) {
    const Space& space = workshop.space;
    for (const Spin spin : {kAlpha, kBeta})
      for (const int electrons : {0, 1, 2})
        remainders_[spin][electrons] = spin == kBeta && space.strings[kAlpha] == space.strings[kBeta]
                                           ? remainders_[kAlpha][electrons]
                                           : find_remainders(*space.strings[spin], electrons);
    const PairNumbersByKind numbers = number_pairs(space, 2);
    for (const PairKind kind : kPairKinds) matrices_[kind] = tabulate(kind, *numbers[kind]);
  }

  void add_product(const Slice& slice, In<double> x, int width, Pointer<double> sums) override {
    SliceIndex& index = index_for(slice);
    for (Pass& pass : index.passes) {
      Members rebuilt;
      if (!pass.kept) {
        rebuilt = build(index, pass, slice.is_folded());
        if (!std::exchange(pass.was_built, true)) consider_keeping(pass, rebuilt);
      }
      const Members& members = pass.kept ? *pass.kept : rebuilt;
      if (width == 1) multiply<1>(members, matrices_[pass.kind], x, sums);
      if (width == 2) multiply<2>(members, matrices_[pass.kind], x, sums);
      if (width == kWidestOnADevice) multiply<kWidestOnADevice>(members, matrices_[pass.kind], x, sums);
    }
  }

 private:
  std::shared_ptr<const Remainders> find_remainders(const StringSet& strings, int electrons) {
    Removals removals =
        electrons == 0 ? whole_strings(strings) : find_removals(strings, workshop_.space.symmetry, electrons);
    Lists<Remains> lists{removals.of_string.start, LargeVector<Remains>(removals.of_string.items.size())};
    std::ranges::transform(removals.of_string.items, lists.items.begin(), [](Removal removal) {
      return Remains{removal.other, removal.tag};
    });
    return std::make_shared<const Remainders>(Remainders{std::move(removals), workshop_.table(lists)});
  }

  PairMatrix tabulate(PairKind kind, const PairNumbers& numbers) {
    const PairIntegrals integrals(workshop_.integrals, workshop_.space, kind, numbers,
                                  std::size_t(device_.memory_left()));
    if (numbers.size() > kPairMask || (integrals.table().empty() && numbers.size() != 0))
      throw Failure(Failure::kFull, "the list has too many pairs of orbitals");
    std::vector<PairColumn> columns;
    std::int64_t block = 0;
    for (const Interval pairs : numbers.by_label()) {
      const auto size = std::int64_t(pairs.size());
      for (std::int64_t pair = 0; pair < size; ++pair)
        columns.push_back({block + pair - std::int64_t(pairs.first) * size, size});
      block += size * size;
    }
    const std::size_t orbitals = workshop_.space.orbitals();
    return {workshop_.table<Index>({numbers.codes(), 2 * orbitals * orbitals}),
            workshop_.table<PairColumn>(columns), workshop_.table(integrals.table())};
  }

  const Remainders& remainders_of(Spin spin, PairKind kind) const {
    return *remainders_[spin][spin == kAlpha ? alpha_electrons_of(kind) : 2 - alpha_electrons_of(kind)];
  }

  // The two folded sectors of a label share their index.
  SliceIndex& index_for(const Slice& slice) {
    const Interval functions = slice.is_whole() ? Interval() : slice.functions;
    const int flip = slice.is_whole() ? std::abs(slice.part.sector.flip) : slice.part.sector.flip;
    const auto [place, is_new] =
        indexes_.try_emplace({slice.part.sector.label, flip, functions.first, functions.last});
    SliceIndex& index = place->second;
    if (!is_new) return index;
    LargeVector<Strings> determinants(slice.unfolded.size());
    for_each_determinant(slice.unfolded, [&](std::size_t d, Determinant at) {
      determinants[d] = {at.alpha, at.beta};
    });
    index.determinants = workshop_.table<Strings>(determinants);
    if (!slice.is_whole()) {
      index.targets = Array<std::uint8_t>::zeros(device_, determinants.size());
      device_.run({functions.size()},
                  MarkTargets{slice.folding(), Index(functions.first), index.targets.out()});
    }
    // In a folded sector, the pairs of alpha electrons are the mirror images of those of beta electrons.
    for (const PairKind kind : kPairKinds)
      if (kind != kBothAlpha || !slice.is_folded()) plan_passes(kind, slice.unfolded, index.passes);
    return index;
  }

  void plan_passes(PairKind kind, const Space& unfolded, std::vector<Pass>& passes) {
    const Removals &alpha = remainders_of(kAlpha, kind).on_host, &beta = remainders_of(kBeta, kind).on_host;
    if (alpha.remainders == 0 || beta.remainders == 0) return;
    std::vector<std::size_t> entries(alpha.remainders);
    for (std::uint32_t row = 0; row < unfolded.rows(); ++row)
      for (const Removal removal : alpha.of_string[row])
        entries[removal.other] += unfolded.betas(row).size() * beta.most_of_a_string;
    const std::size_t most_entries = pass_bytes_ / kBytesOfAnEntry;
    const std::size_t most_remainders = (UINT64_MAX >> kPairBits) / beta.remainders;
    for (std::size_t first = 0, last = 0; first < entries.size(); first = last) {
      std::size_t sum = entries[last++];
      while (last < entries.size() && last - first < most_remainders && sum + entries[last] <= most_entries)
        sum += entries[last++];
      if (sum > INT32_MAX) throw Failure(Failure::kFull, "the list has too long a row");
      if (sum != 0) passes.push_back({kind, {first, last}});
    }
  }

  Members build(const SliceIndex& index, const Pass& pass, bool is_folded) {
    const Entries entries{
        .determinants = index.determinants.in(),
        .alpha = remainders_of(kAlpha, pass.kind).of_string.from(0),
        .beta = remainders_of(kBeta, pass.kind).of_string.from(0),
        .codes = matrices_[pass.kind].codes.in(),
        .codes_of_an_alpha_tag = Index(pass.kind == kOppositeSpins ? 2 * workshop_.space.orbitals() : 2),
        .first_alpha = Index(pass.alpha_remainders.first),
        .last_alpha = Index(pass.alpha_remainders.last),
        .beta_remainders = remainders_of(kBeta, pass.kind).on_host.remainders,
        .is_triangle = is_folded && pass.kind == kOppositeSpins};
    const std::size_t determinants = index.determinants.size();
    Array<Index> starts(device_, determinants + 1);
    device_.run({determinants}, CountEntries{entries, starts.out()});
    const Index count = device_.accumulate(starts);
    Array<std::uint64_t> keys(device_, count);
    Array<Index> places(device_, count);
    device_.run({determinants}, ListEntries{entries, starts.in(), keys.out(), places.out()});
    device_.sort(keys, places);
    return lay_out({keys.in(), places.in(), count, index.targets.in()});
  }

  Members lay_out(const SortedEntries& entries) {
    Array<Index> groups_before(device_, std::size_t{entries.count} + 1);
    Array<std::uint16_t> sizes(device_, entries.count);
    device_.run({entries.count}, FindGroups{entries, groups_before.out(), sizes.out()});
    const std::size_t groups = device_.accumulate(groups_before);
    Array<std::uint64_t> ranks(device_, groups);
    Array<Index> firsts(device_, groups);
    device_.run({entries.count}, RankGroups{groups_before.in(), sizes.in(), ranks.out(), firsts.out()});
    device_.sort(ranks, firsts);
    Array<Index> starts(device_, groups + 1);
    device_.run({groups}, SizeGroups{ranks.in(), starts.out()});
    const double elements = sum_of_squared_sizes(starts, groups);
    const std::size_t count = device_.accumulate(starts);
    Members members{{device_, count}, {device_, count}, {device_, count}, elements};
    device_.run({groups}, LayOutGroups{entries, firsts.in(), starts.in(), members.places.out(),
                                       members.pairs.out(), members.in_group.out()});
    return members;
  }

  double sum_of_squared_sizes(const Array<Index>& sizes, std::size_t groups) {
    auto sum = Array<double>::zeros(device_, 1);
    device_.run({groups_of(groups, AddSquares::kAtOnce)}, AddSquares{sizes.in(), groups, sum.out()});
    double value = 0;
    sum.read(0, {&value, 1});
    return value;
  }

  void consider_keeping(Pass& pass, Members& members) {
    all_bytes_ += members.bytes();
    if (workshop_.may_keep(double(members.bytes()))) {
      kept_bytes_ += members.bytes();
      workshop_.index.bytes += members.bytes();
      pass.kept = std::move(members);
    }
    if (all_bytes_ != 0) workshop_.index.kept = double(kept_bytes_) / double(all_bytes_);
  }

  template <Index kWidth>
  void multiply(const Members& members, const PairMatrix& matrix, In<double> x, Pointer<double> sums) {
    const std::size_t count = members.places.size();
    Array<double> gathered(device_, count * kWidth);
    device_.run({count}, GatherMembers<kWidth>{members.places.in(), x, gathered.out()});
    device_.run({count}, MultiplyMembers<kWidth>{members.places.in(), members.pairs.in(),
                                                 members.in_group.in(), matrix.columns.in(),
                                                 matrix.values.in(), gathered.in(), rounder_, sums});
    // x is read, the gathered numbers are written and read, and the sums are read and written.
    constexpr std::size_t kAccesses = 5;
    workshop_.count(double(members.bytes() + members.places.bytes() + kAccesses * gathered.bytes()),
                    2 * kWidth * members.elements);
  }

  // It leaves most of the allowance to the index itself.
  std::size_t claim_pass_bytes() {
    const double more =
        std::clamp(workshop_.allowance / 4, 0.0, double((kBatchesOfAPass - 1) * workshop_.batch_bytes));
    workshop_.allowance -= more;
    return workshop_.batch_bytes + std::size_t(more);
  }

  Workshop& workshop_;
  Device& device_;
  double rounder_;
  std::size_t pass_bytes_ = claim_pass_bytes();
  std::array<std::array<std::shared_ptr<const Remainders>, 3>, 2> remainders_;  // by spin and electrons lost
  std::array<PairMatrix, 3> matrices_;                                          // by kind
  std::map<std::tuple<int, int, std::size_t, std::size_t>, SliceIndex> indexes_;
  std::size_t kept_bytes_ = 0;
  std::size_t all_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Term> make_list_groups(Workshop& workshop, double rounder) {
  return std::make_unique<ListGroups>(workshop, rounder);
}

}  // namespace sigmaq::device
