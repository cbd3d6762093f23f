#include "common/jobs/chemistry_blobs.h"

#include <numeric>
#include <stdexcept>

namespace sigmaq {
namespace {

void require_consistent(bool condition) {
  if (!condition) throw std::runtime_error("the job's data is inconsistent");
}

// Numbers go in as few whole bytes as the largest needs.
template <class Numbers>
void put_packed(ByteWriter& writer, const Numbers& numbers) {
  const std::size_t width =
      (std::bit_width(std::accumulate(numbers.begin(), numbers.end(), std::uint64_t{1}, std::bit_or())) + 7) /
      8;
  Bytes bytes(numbers.size() * width + 8);
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const std::uint64_t number = numbers[i];
    std::memcpy(&bytes[i * width], &number, 8);
  }
  writer.put(std::uint8_t(width));
  writer.put_array(bytes);
}

template <class Numbers>
Numbers get_packed(ByteReader& reader) {
  const std::size_t width = reader.get<std::uint8_t>();
  const ByteView bytes = reader.view_array<std::byte>();
  require_consistent(width >= 1 && width <= 8 && bytes.size() >= 8);
  Numbers numbers((bytes.size() - 8) / width);
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    std::uint64_t number = 0;
    std::memcpy(&number, &bytes[i * width], 8);
    numbers[i] = typename Numbers::value_type(number & ~std::uint64_t{0} >> (64 - 8 * width));
  }
  return numbers;
}

}  // namespace

Bytes encode(const Integrals& integrals) {
  ByteWriter writer;
  writer.put(integrals.orbitals);
  writer.put(integrals.core);
  for (const auto& matrix : integrals.one_body) writer.put_array(matrix);
  const auto blocks = integrals.distinct_blocks();
  for (const auto& block : {integrals.same_spin[kAlpha], integrals.same_spin[kBeta], integrals.opposite_spin})
    writer.put(std::uint8_t(std::ranges::find(blocks, block.get()) - blocks.begin()));
  for (const TwoBodyIntegrals* block : blocks) {
    writer.put<std::uint8_t>(block->permutations().within_pairs);
    writer.put<std::uint8_t>(block->permutations().of_electrons);
    writer.put_array(block->entries());
  }
  return writer.take();
}

Integrals decode_integrals(ByteView bytes) {
  ByteReader reader(bytes);
  Integrals integrals;
  const int n = integrals.orbitals = reader.get<int>();
  integrals.core = reader.get<double>();
  require_consistent(n >= 0 && n <= kMostOrbitals);
  for (auto& matrix : integrals.one_body) {
    matrix = reader.get_array<double>();
    require_consistent(std::ssize(matrix) == n * n);
  }
  const auto which = reader.get<std::array<std::uint8_t, 3>>();
  std::vector<std::shared_ptr<const TwoBodyIntegrals>> blocks;
  while (blocks.size() <= std::ranges::max(which)) {
    const Permutations permutations{reader.get<std::uint8_t>() != 0, reader.get<std::uint8_t>() != 0};
    const auto entries = reader.get_array<TwoBodyEntry>();
    for (const auto [p, q, r, s, value] : entries) require_consistent(std::max({p, q, r, s}) < n);
    blocks.push_back(std::make_shared<const TwoBodyIntegrals>(n, permutations, entries));
  }
  integrals.same_spin = {blocks[which[0]], blocks[which[1]]};
  integrals.opposite_spin = blocks[which[2]];
  return integrals;
}

Bytes encode(const Space& space) {
  ByteWriter writer;
  writer.put_array(space.symmetry.labels);
  writer.put(space.symmetry.bits);
  const bool is_shared = space.strings[kAlpha] == space.strings[kBeta];
  for (const bool flag : {space.is_product, space.is_flip_closed, is_shared}) writer.put<std::uint8_t>(flag);
  put_packed(writer, space.strings[kAlpha]->list().bits());
  if (!is_shared) put_packed(writer, space.strings[kBeta]->list().bits());
  put_packed(writer, space.beta_start);
  put_packed(writer, space.row_start);
  put_packed(writer, *space.beta_ids);
  return writer.take();
}

Space decode_space(ByteView bytes) {
  ByteReader reader(bytes);
  Space space;
  Symmetry& symmetry = space.symmetry;
  symmetry.labels = reader.get_array<int>();
  symmetry.bits = reader.get<int>();
  require_consistent(symmetry.labels.size() <= kMostOrbitals && symmetry.bits >= 0 &&
                     symmetry.bits <= kMostLabelBits);
  for (const int label : symmetry.labels) require_consistent(label >= 0 && label < symmetry.label_count());
  space.is_product = reader.get<std::uint8_t>() != 0;
  space.is_flip_closed = reader.get<std::uint8_t>() != 0;
  const bool is_shared = reader.get<std::uint8_t>() != 0;
  const auto next_strings = [&] {
    return std::make_shared<const StringSet>(
        StringList(space.orbitals(), get_packed<std::vector<Word>>(reader)), symmetry);
  };
  space.strings[kAlpha] = next_strings();
  space.strings[kBeta] = is_shared ? space.strings[kAlpha] : next_strings();
  space.beta_start = get_packed<std::vector<std::uint64_t>>(reader);
  space.row_start = get_packed<std::vector<std::uint64_t>>(reader);
  auto ids = get_packed<LargeVector<std::uint32_t>>(reader);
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
