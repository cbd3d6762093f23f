#include "common/device/device_products.h"

#include "common/chemistry/folding.h"
#include "common/device/full_ci_remainders.h"
#include "common/support/stopwatch.h"

namespace sigmaq::device {
namespace {

// With less scratch, a device would spend its time on starting loops.
constexpr double kLeastBatchBytes = 1 << 20;
// Places in a sector have 32 bits, of which a list gives two to flags.
constexpr double kMostDeterminants = UINT32_MAX;
// The kernel of a full CI holds all (pq|rs).
constexpr int kMostOrbitalsOfAFullCi = 48;

// The host's own kernels make do with less of the host's memory than the tables for a device may take.
template <class Work>
auto within_host_memory(const Work& work) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    throw Failure(Failure::kFull, "its tables do not fit the memory of the host");
  }
}

Array<Mirrored> mirrored_places(Device& device, const Space& part, const Space& unfolded) {
  constexpr std::size_t kFunctionsAtOnce = 1 << 22;
  Array<Mirrored> places(device, part.size());
  LargeVector<Mirrored> some;
  for (const Interval rows : part.split_rows({0, part.rows()}, kFunctionsAtOnce)) {
    const std::size_t first = part.row_start[rows.first];
    some.resize(part.row_start[rows.last] - first);
    for_each_function(part, unfolded, unfolded.row_start, rows, [&](std::size_t function, const auto& terms) {
      some[function - first] = {Index(terms.front().place), Index(terms.back().place)};
    });
    places.write(first, some);
  }
  return places;
}

}  // namespace

KernelKind kernel_for(const Integrals& integrals, const KernelShape& shape, Summation summation) {
  const KernelKind on_host = choose_kernel(integrals, shape, summation);
  // The host's product kernel skips zero integrals one by one, and a device's only by whole pairs of
  // orbitals.
  const bool moves_electrons = std::ranges::any_of(integrals.opposite_spin->entries(), [](const auto& entry) {
    return entry.p != entry.q || entry.r != entry.s;
  });
  const bool prefers_full_ci = on_host == KernelKind::kProduct && summation == Summation::kFastest &&
                               has_all_strings(shape) && shape.orbitals <= kMostOrbitalsOfAFullCi &&
                               moves_electrons;
  return prefers_full_ci ? KernelKind::kFullCi : on_host;
}

double least_product_bytes(const Integrals& integrals, const KernelShape& shape, KernelKind kind,
                           std::size_t sectors) {
  const double largest = largest_sector(shape);
  if (largest > (kind == KernelKind::kList ? kPlaceMask : kMostDeterminants)) return HUGE_VAL;
  const double labels = double(shape.size.determinants.size());
  const double in_sectors = std::min(double(sectors) * largest, all_determinants(shape));
  // x and its sums, and the mirror images of each sector.
  const double always = kLeastBatchBytes + 2 * sizeof(double) * largest + sizeof(Mirrored) * in_sectors;
  if (kind != KernelKind::kList) {
    const double integrals_of_full_ci = sizeof(double) * std::pow(shape.orbitals, 4);
    return always + product_table_bytes(integrals, shape) +
           (kind == KernelKind::kFullCi ? integrals_of_full_ci : 0);
  }
  double removals = 0;
  for (const Spin spin : {kAlpha, kBeta})
    removals += shape.size.strings[spin] * (shape.electrons[spin] + 3) * (shape.electrons[spin] + 2) / 2;
  const double pair_matrices = std::min(1.5 * std::pow(shape.orbitals, 4) / labels, std::pow(kPairMask, 2));
  return always + sizeof(Remains) * removals + sizeof(double) * pair_matrices + sizeof(Index) * largest +
         (sizeof(Strings) + sizeof(double) + sizeof(std::uint8_t)) * in_sectors;
}

DeviceProducts::DeviceProducts(Device& device, const Integrals& integrals, const Space& space,
                               KernelKind kind, Summation summation, double spare_memory)
    : workshop_{device, integrals, space, 0, spare_memory} {
  const Stopwatch clock;
  const double more_scratch = std::max(0.0, spare_memory / 4);
  workshop_.batch_bytes =
      std::min(device.description().batch_bytes, std::size_t(kLeastBatchBytes + more_scratch));
  workshop_.allowance -= std::min(more_scratch, double(workshop_.batch_bytes));
  workshop_.work.name = device.description().name;
  within_host_memory([&] { make_terms(kind, summation); });
  workshop_.index.seconds = clock.seconds();
}

void DeviceProducts::make_terms(KernelKind kind, Summation summation) {
  const Integrals& integrals = workshop_.integrals;
  const Space& space = workshop_.space;
  if (kind == KernelKind::kList) {
    // Wide blocks gain less than a kept index does.
    constexpr double kLeastIndexOverBlocks = 4;
    const double for_blocks = 2 * sizeof(double) * (kWidestOnADevice - 1) * largest_sector(shape_of(space));
    if (kLeastIndexOverBlocks * for_blocks <= workshop_.allowance && workshop_.may_keep(for_blocks))
      widest_ = kWidestOnADevice;
    rounder_ = rounder_for(integrals, space, summation);
    diagonal_.emplace(integrals, space);
    terms_.push_back(make_list_groups(workshop_, rounder_));
  } else if (kind == KernelKind::kProduct) {
    terms_.push_back(make_same_spin(workshop_, integrals));
    terms_.push_back(make_product_moves(workshop_));
  } else {
    terms_.push_back(make_same_spin(
        workshop_, groups_by_holes(space) ? beside_groups_by_holes(integrals, space) : integrals));
    terms_.push_back(make_full_ci_groups(workshop_));
  }
}

// A search begins with vectors that are zero nearly everywhere, so a random one is checked first.
DeviceProducts::Prepared& DeviceProducts::prepare(const Space& part, Interval functions) {
  const std::tuple key(part.sector, functions.first, functions.last);
  if (const auto known = prepared_.find(key); known != prepared_.end()) return known->second;
  const Stopwatch clock;
  const double seconds_before = workshop_.index.seconds_in_products;
  const DeviceWork work_before = workshop_.work;
  Device& device = workshop_.device;
  Prepared prepared{
      {part, workshop_.space.sector_of({part.sector.label, 0}), functions, part.rows_holding(functions)},
      {},
      {device, workshop_.integrals, part, functions, rounder_}};
  if (prepared.slice.is_folded())
    prepared.slice.places = mirrored_places(device, part, prepared.slice.unfolded);
  if (diagonal_) prepared.diagonal = Array<double>(device, diagonal_->of(part, functions));

  auto random = Array<double>::zeros(device, part.size());
  device.run(
      {part.size()},
      MakeNoise{.variances = {random.in(), 0, 1}, .seed = 1, .rows_before = 0, .vector = random.out()});
  multiply_together(prepared, std::array{Numbers{.exact = random.in()}});
  workshop_.work = work_before;
  workshop_.index.seconds_in_products = seconds_before + clock.seconds();
  return prepared_.emplace(key, std::move(prepared)).first->second;
}

Block DeviceProducts::multiply(const Space& part, Interval functions, std::span<const Numbers> vectors) {
  Prepared& prepared = *within_host_memory([&] { return &prepare(part, functions); });
  Block images;
  while (!vectors.empty()) {
    const std::size_t width = std::min<std::size_t>(widest_, vectors.size());
    images = images + multiply_together(prepared, vectors.first(width));
    vectors = vectors.subspan(width);
  }
  return images;
}

Block DeviceProducts::multiply_together(Prepared& prepared, std::span<const Numbers> vectors) {
  Device& device = workshop_.device;
  const Slice& slice = prepared.slice;
  const std::size_t width = std::bit_ceil(vectors.size()), size = slice.unfolded.size() * width;
  auto sums = Array<double>::zeros(device, size);
  {
    // A sector of odd spins has no function for a determinant that is its own mirror image.
    const bool has_gaps = slice.part.sector.flip < 0 || width != vectors.size();
    auto x = has_gaps ? Array<double>::zeros(device, size) : Array<double>(device, size);
    for (std::size_t v = 0; v < vectors.size(); ++v)
      device.run({slice.part.size()}, Unfold{slice.folding(), vectors[v], x.out() + v, width});
    for (const std::unique_ptr<Term>& term : terms_) term->add_product(slice, x.in(), int(width), sums.out());
  }
  Block images;
  for (std::size_t v = 0; v < vectors.size(); ++v) {
    Array<double> sigma(device, slice.functions.size());
    device.run({sigma.size()}, Fold{slice.folding(), Index(slice.functions.first), sums.in() + v, width,
                                    prepared.diagonal.in(), vectors[v], sigma.out()});
    prepared.sample.check(vectors[v], sigma.in());
    workshop_.count(double(sizeof(double) * slice.part.size() + 2 * slice.places.bytes() +
                           2 * prepared.diagonal.bytes() + sigma.bytes()));
    images.push_back(std::make_shared<DeviceVector>(std::move(sigma)));
  }
  workshop_.count(double(3 * sums.bytes()));
  workshop_.work.vectors += vectors.size();
  return images;
}

}  // namespace sigmaq::device
