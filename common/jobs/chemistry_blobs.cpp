#include "common/jobs/chemistry_blobs.h"

#include <numeric>
#include <stdexcept>

namespace sigmaq {
namespace {

void require_consistent(bool condition) {
  if (!condition) throw std::runtime_error("the job's data is inconsistent");
}

// Numbers in as few whole bytes as the largest needs. Eight more bytes let the last be copied as a word.
struct Packed {
  std::uint8_t width = 0;
  Bytes bytes;

  static auto fields(auto& m) { return std::tie(m.width, m.bytes); }
};

Packed packed(const auto& numbers) {
  const std::uint64_t all_bits =
      std::accumulate(numbers.begin(), numbers.end(), std::uint64_t{1}, std::bit_or());
  const auto width = std::uint8_t((std::bit_width(all_bits) + 7) / 8);
  Bytes bytes(numbers.size() * width + 8);
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const std::uint64_t number = numbers[i];
    std::memcpy(&bytes[i * width], &number, 8);
  }
  return {width, std::move(bytes)};
}

template <class Numbers>
Numbers unpacked(const Packed& packed) {
  const auto& [width, bytes] = packed;
  require_consistent(width >= 1 && width <= 8 && bytes.size() >= 8);
  Numbers numbers((bytes.size() - 8) / width);
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    std::uint64_t number = 0;
    std::memcpy(&number, &bytes[i * width], 8);
    numbers[i] = typename Numbers::value_type(number & ~std::uint64_t{0} >> (64 - 8 * width));
  }
  return numbers;
}

// The distinct blocks follow it.
struct IntegralsHead {
  int orbitals = 0;
  double core = 0;
  std::array<std::vector<double>, 2> one_body;
  std::array<std::uint8_t, 3> block_of{};  // alpha-alpha, beta-beta and alpha-beta

  static auto fields(auto& m) {
    return std::tie(m.orbitals, m.core, m.one_body[kAlpha], m.one_body[kBeta], m.block_of);
  }
};

// The writer's entries are a reference, since they are too many to copy.
template <class Entries>
struct SentBlock {
  Permutations permutations;
  Entries entries;

  static auto fields(auto& m) {
    return std::tie(m.permutations.within_pairs, m.permutations.of_electrons, m.entries);
  }
};

// The alpha strings follow it, then the beta strings unless they are shared, and then the rows.
struct SpaceHead {
  Symmetry symmetry;
  bool is_product = false;
  bool is_flip_closed = false;
  bool shares_strings = false;
  std::array<StringSet::Order, 2> orders{};

  static auto fields(auto& m) {
    return std::tie(m.symmetry.labels, m.symmetry.bits, m.is_product, m.is_flip_closed, m.shares_strings,
                    m.orders);
  }
};

struct SpaceRows {
  Packed beta_start, row_start, beta_ids;

  static auto fields(auto& m) { return std::tie(m.beta_start, m.row_start, m.beta_ids); }
};

}  // namespace

Bytes encode(const Integrals& integrals) {
  const auto blocks = integrals.distinct_blocks();
  const auto number_of = [&](const auto& block) {
    return std::uint8_t(std::ranges::find(blocks, block.get()) - blocks.begin());
  };
  ByteWriter writer;
  writer.put(
      IntegralsHead{.orbitals = integrals.orbitals,
                    .core = integrals.core,
                    .one_body = integrals.one_body,
                    .block_of = {number_of(integrals.same_spin[kAlpha]),
                                 number_of(integrals.same_spin[kBeta]), number_of(integrals.opposite_spin)}});
  for (const TwoBodyIntegrals* block : blocks)
    writer.put(SentBlock<const std::vector<TwoBodyEntry>&>{block->permutations(), block->entries()});
  return writer.take();
}

Integrals decode_integrals(ByteView bytes) {
  ByteReader reader(bytes);
  auto [n, core, one_body, block_of] = reader.get<IntegralsHead>();
  require_consistent(n >= 0 && n <= kMostOrbitals);
  for (const auto& matrix : one_body) require_consistent(std::ssize(matrix) == n * n);
  std::vector<std::shared_ptr<const TwoBodyIntegrals>> blocks;
  while (blocks.size() <= std::ranges::max(block_of)) {
    const auto [permutations, entries] = reader.get<SentBlock<std::vector<TwoBodyEntry>>>();
    for (const auto [p, q, r, s, value] : entries) require_consistent(std::max({p, q, r, s}) < n);
    blocks.push_back(std::make_shared<const TwoBodyIntegrals>(n, permutations, entries));
  }
  return {.orbitals = n,
          .core = core,
          .one_body = std::move(one_body),
          .same_spin = {blocks[block_of[0]], blocks[block_of[1]]},
          .opposite_spin = blocks[block_of[2]]};
}

Bytes encode(const Space& space) {
  const bool shares_strings = space.strings[kAlpha] == space.strings[kBeta];
  ByteWriter writer;
  writer.put(SpaceHead{space.symmetry,
                       space.is_product,
                       space.is_flip_closed,
                       shares_strings,
                       {space.strings[kAlpha]->order(), space.strings[kBeta]->order()}});
  writer.put(packed(space.strings[kAlpha]->list().bits()));
  if (!shares_strings) writer.put(packed(space.strings[kBeta]->list().bits()));
  writer.put(SpaceRows{packed(space.beta_start), packed(space.row_start), packed(*space.beta_ids)});
  return writer.take();
}

Space decode_space(ByteView bytes) {
  ByteReader reader(bytes);
  const auto head = reader.get<SpaceHead>();
  const Symmetry& symmetry = head.symmetry;
  require_consistent(symmetry.labels.size() <= kMostOrbitals && symmetry.bits >= 0 &&
                     symmetry.bits <= kMostLabelBits);
  for (const int label : symmetry.labels) require_consistent(label >= 0 && label < symmetry.label_count());
  Space space;
  space.symmetry = symmetry;
  space.is_product = head.is_product;
  space.is_flip_closed = head.is_flip_closed;
  const auto next_strings = [&](Spin spin) {
    require_consistent(head.orders[spin] == StringSet::Order::kByLabel || !head.is_product);
    return std::make_shared<const StringSet>(
        StringList(space.orbitals(), unpacked<std::vector<Word>>(reader.get<Packed>())), symmetry,
        head.orders[spin]);
  };
  space.strings[kAlpha] = next_strings(kAlpha);
  space.strings[kBeta] = head.shares_strings ? space.strings[kAlpha] : next_strings(kBeta);
  const auto rows = reader.get<SpaceRows>();
  space.beta_start = unpacked<std::vector<std::uint64_t>>(rows.beta_start);
  space.row_start = unpacked<std::vector<std::uint64_t>>(rows.row_start);
  auto ids = unpacked<LargeVector<std::uint32_t>>(rows.beta_ids);
  require_consistent(space.rows() == space.strings[kAlpha]->size() &&
                     space.row_start.size() == space.rows() + 1);
  require_consistent(ids.empty() || std::ranges::max(ids) < space.strings[kBeta]->size());
  for (std::uint32_t row = 0; row < space.rows(); ++row)
    require_consistent(space.beta_start[row] + (space.row_start[row + 1] - space.row_start[row]) <=
                       ids.size());
  space.beta_ids = std::make_shared<const LargeVector<std::uint32_t>>(std::move(ids));
  return space;
}

}  // namespace sigmaq
