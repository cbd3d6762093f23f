#include "common/formats/spin_layout.h"

#include <algorithm>
#include <cmath>

namespace sigmaq {
namespace {

// Zero lines close the blocks αα, ββ, αβ, α and β, and the core energy follows.
constexpr std::size_t kSpinBlocks = 5;

bool has_spin_blocks(const FcidumpBody& body) {
  const auto& marks = body.constants;
  return marks.size() >= kSpinBlocks && marks[2].one_body_before == 0 &&
         marks[2].two_body_before == body.listed.two_body.size() &&
         marks[4].one_body_before == body.listed.one_body.size() &&
         std::all_of(marks.begin(), marks.begin() + kSpinBlocks,
                     [](const auto& mark) { return mark.value == 0; });
}

void renumber_blocks(FcidumpBody& body) {
  ListedIntegrals& listed = body.listed;
  const auto& marks = body.constants;
  const int n = listed.orbitals;
  for (std::size_t i = marks[0].two_body_before; i < listed.two_body.size(); ++i) {
    TwoBodyEntry& e = listed.two_body[i];
    if (i < marks[1].two_body_before) e.p += n, e.q += n;
    e.r += n, e.s += n;
  }
  for (std::size_t i = marks[3].one_body_before; i < listed.one_body.size(); ++i)
    listed.one_body[i].p += n, listed.one_body[i].q += n;
  body.constants.erase(body.constants.begin(), body.constants.begin() + kSpinBlocks);
}

// Applies a renumbering that puts the n beta orbitals last, if no integral then flips a spin.
template <class Renumber>
bool try_spin_orbitals(ListedIntegrals& listed, int n, Renumber renumber) {
  const auto flips = [&](int p, int q) { return renumber(p) / n != renumber(q) / n; };
  const auto flips_one = [&](const OneBodyEntry& e) { return flips(e.p, e.q); };
  const auto flips_two = [&](const TwoBodyEntry& e) { return flips(e.p, e.q) || flips(e.r, e.s); };
  if (std::ranges::any_of(listed.one_body, [&](const auto& e) { return flips_one(e) && e.value != 0; }) ||
      std::ranges::any_of(listed.two_body, [&](const auto& e) { return flips_two(e) && e.value != 0; }))
    return false;
  std::erase_if(listed.one_body, flips_one);
  std::erase_if(listed.two_body, flips_two);
  for (OneBodyEntry& e : listed.one_body) e.p = renumber(e.p), e.q = renumber(e.q);
  for (TwoBodyEntry& e : listed.two_body)
    for (std::uint16_t* index : {&e.p, &e.q, &e.r, &e.s}) *index = renumber(*index);
  listed.orbitals = n;
  return true;
}

bool try_interleaved(ListedIntegrals& listed, int n) {
  return try_spin_orbitals(listed, n, [n](int index) { return index / 2 + index % 2 * n; });
}

// No key announces this layout, so a mistyped index must not pass for it: both spins use the same orbitals.
bool try_offset(ListedIntegrals& listed) {
  const int n = listed.orbitals;
  std::vector<bool> is_used(2 * std::size_t(n));
  bool couples_spins = false;
  for (const OneBodyEntry& e : listed.one_body) is_used[e.p] = is_used[e.q] = true;
  const bool has_beta_one_body = std::find(is_used.begin() + n, is_used.end(), true) != is_used.end();
  for (const TwoBodyEntry& e : listed.two_body) {
    is_used[e.p] = is_used[e.q] = is_used[e.r] = is_used[e.s] = true;
    couples_spins |= e.p / n != e.r / n;
  }
  return has_beta_one_body && couples_spins &&
         std::equal(is_used.begin(), is_used.begin() + n, is_used.begin() + n) &&
         try_spin_orbitals(listed, n, [](int index) { return index; });
}

SpinLayout renumber_spins(const Namelist& header, FcidumpBody& body) {
  ListedIntegrals& listed = body.listed;
  const int norb = listed.orbitals;
  const bool says_uhf = header.is_on("UHF");
  if (body.first_index_past_norb) {
    if (says_uhf && try_interleaved(listed, norb)) return SpinLayout::kInterleaved;
    if (try_offset(listed)) return SpinLayout::kOffset;
    throw InputError(*body.first_index_past_norb);
  }
  if (has_spin_blocks(body)) {
    renumber_blocks(body);
    return SpinLayout::kBlocks;
  }
  if (says_uhf) {
    if (norb % 2 == 0 && try_interleaved(listed, norb / 2)) return SpinLayout::kInterleaved;
    throw InputError(
        "{}: UHF is set, but the orbitals are not alpha and beta in turn, or integrals flip spins",
        header.place_of("UHF"));
  }
  if (header.is_on("IUHF"))
    throw InputError(
        "{}: IUHF calls for five blocks (aa, bb, ab, a, b), each closed by a line of zeros; the file is "
        "truncated or laid out otherwise",
        header.place_of("IUHF"));
  return SpinLayout::kRestricted;
}

}  // namespace

SpinLayout resolve_spin_layout(const Namelist& header, FcidumpBody& body) {
  const SpinLayout layout = renumber_spins(header, body);
  body.listed.is_unrestricted = layout != SpinLayout::kRestricted;
  return layout;
}

std::string_view describe(SpinLayout layout) {
  switch (layout) {
    case SpinLayout::kBlocks:
      return "unrestricted in blocks";
    case SpinLayout::kInterleaved:
      return "unrestricted with spins in turn";
    case SpinLayout::kOffset:
      return "unrestricted with beta after alpha";
    default:
      return "restricted";
  }
}

}  // namespace sigmaq
