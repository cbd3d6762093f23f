#include "common/jobs/shard_job.h"

#include <omp.h>

#include <map>

#include "common/device/device_products.h"
#include "common/jobs/chemistry_blobs.h"
#include "common/jobs/shard_products.h"
#include "common/jobs/shard_program.h"
#include "common/jobs/shard_vectors.h"
#include "common/sigma/density_share.h"
#include "common/sigma/kernel.h"
#include "common/sigma/state_share.h"
#include "common/support/stopwatch.h"

namespace sigmaq {
namespace {

using shard::require;

constexpr std::uint64_t kNoDivision = UINT64_MAX;
// Of a determinant. It is about half that in a folded sector, but a shape does not say which are.
constexpr double kBytesInPieces = double(sizeof(RoundedRun)) / kRoundedRun;

// The whole trial vectors that the pieces of one step make up.
class Slots {
 public:
  explicit Slots(std::unique_ptr<ShardProducts> products) : products_(std::move(products)) {}

  void take(const shard::FragmentHead& head, std::span<const RoundedRun> runs, const Space& part,
            const Space& unfolded) {
    require(head.slot < kWidestBlock && head.first < part.size() &&
            head.first / kRoundedRun + runs.size() <= rounded_runs(part.size()));
    if (std::exchange(part_, &part) != &part) {
      products_->open(part, unfolded);
      runs_ = {};
    }
    if (std::exchange(step_, head.step) != head.step) runs_ = {};
    products_->put(head.slot, head.first, runs);
    runs_[head.slot] += runs.size();
  }

  // For one use of the first slots, which must be whole.
  ShardProducts& with_first(std::size_t count, const Space& part) {
    require(part_ == &part && count >= 1 && count <= runs_.size());
    for (std::size_t slot = 0; slot < count; ++slot)
      require(std::exchange(runs_[slot], 0) == rounded_runs(part.size()));
    return *products_;
  }

 private:
  std::unique_ptr<ShardProducts> products_;
  const Space* part_ = nullptr;
  std::uint64_t step_ = 0;
  std::array<std::size_t, kWidestBlock> runs_{};  // that have come
};

class ShardWorker : public Worker {
 public:
  ShardWorker(std::span<const ByteView> blobs, const Resources& resources, ScratchFolder scratch,
              DeviceAccess* access)
      : resources_(resources), scratch_(std::move(scratch)), access_(access) {
    require(blobs.size() == 3);
    omp_set_num_threads(resources.threads);
    integrals_ = decode_integrals(blobs[0]);
    space_ = decode_space(blobs[1]);
    sectors_ = ByteReader(blobs[2]).get_array<Sector>();
    require(space_.orbitals() == integrals_.orbitals);
    for (const Sector sector : sectors_)
      require(sector.label >= 0 && sector.label < space_.symmetry.label_count() &&
              std::abs(sector.flip) <= int(space_.is_flip_closed));
    diagonal_.emplace(integrals_, space_);
  }

  void take_pieces(std::span<const ByteView> pieces) override {
    omp_set_num_threads(resources_.threads);
    const Stopwatch clock;
    try {
      for (const ByteView piece : pieces)
        shard::for_each_fragment(
            piece, [&](const shard::FragmentHead& head, std::span<const RoundedRun> runs) {
              require(head.sector < sectors_.size());
              if (slots_)
                slots_->take(head, runs, part_of(sectors_[head.sector]), unfolded(sectors_[head.sector]));
            });
    } catch (const device::Failure& failure) {
      leave_device(failure);
    }
    notes_.seconds += clock.seconds();
  }

  StepYield take_step(ByteView bytes, Seat seat) override {
    try {
      return run_program(bytes, seat);
    } catch (const device::Failure& failure) {
      leave_device(failure);
      throw HolderLost(why_lost_);
    }
  }

 private:
  StepYield run_program(ByteView bytes, Seat seat) {
    omp_set_num_threads(resources_.threads);
    const Stopwatch clock;
    const auto program = ByteReader(bytes).get<shard::Program>();
    yield_ = {.piece_bytes = program.piece_bytes};
    for (const auto& [sector, operation] : program.instructions) {
      if (const auto* division = std::get_if<shard::Hold>(&operation))
        hold(*division, program.division, seat);
      if (program.division != division_) throw HolderLost(why_lost_);
      require(sector < sectors_.size());
      sector_ = sector;
      vectors_.open(own_[sector], program.step, sector, yield_);
      std::visit([&](const auto& each) { perform(each); }, operation);
    }
    notes_.seconds += clock.seconds();
    yield_.answer.notes = bytes_of_values(std::exchange(notes_, {}));
    return std::move(yield_);
  }

  void leave_device(const device::Failure& failure) {
    access_->give_up(failure);
    why_lost_ = "its GPU has lost its rows of the vectors";
    vectors_ = {std::nullopt, nullptr};
    slots_.reset();
    division_ = kNoDivision;
    notes_ = {};
  }

  const Space& part_of(Sector sector) {
    if (!parts_.contains(sector)) parts_[sector] = space_.sector_of(sector);
    return parts_[sector];
  }
  const Space& unfolded(Sector sector) { return part_of({sector.label, 0}); }
  const Space& part() { return part_of(sectors_[sector_]); }
  Interval own() const { return own_[sector_]; }
  Share own_share() {
    const auto size = double(part().size());
    return {double(own().first) / size, double(own().last) / size};
  }

  void hold(const shard::Hold& division, std::uint64_t number, Seat seat) {
    require(division.boundaries.size() == sectors_.size());
    const std::size_t place = std::ranges::find(division.seats, seat) - division.seats.begin();
    std::vector<Interval> rows;
    share_ = 0;
    for (std::size_t s = 0; s < sectors_.size(); ++s) {
      const shard::Functions& ends = division.boundaries[s];
      require(ends.size() == division.seats.size() + 1 && std::ranges::is_sorted(ends) &&
              ends.back() == part_of(sectors_[s]).size());
      rows.push_back(place < division.seats.size() ? Interval{ends[place], ends[place + 1]} : Interval());
      require(rows.back().empty() || rows.back().first % kRoundedRun == 0);
      share_ = std::max(share_, double(rows.back().size()) / double(ends.back()));
    }
    vectors_ = {std::nullopt, nullptr};
    state_.reset();
    densities_.reset();
    if (rows != own_ || !slots_) {
      own_ = std::move(rows);
      slots_.reset();
      if (!hold_on_device(division)) hold_on_cores(division);
    }
    vectors_ = {division.spills ? scratch_ : std::nullopt, device_};
    division_ = number;
  }

  bool hold_on_device(const shard::Hold& division) {
    const KernelShape shape = shape_of(space_);
    device_ = nullptr;
    if (access_ == nullptr || share_ == 0 ||
        !access_->is_wanted_for(
            {share_ * largest_sector(shape), std::size_t(division.widest), resources_.threads}))
      return false;
    const double least =
        device::least_product_bytes(
            integrals_, shape, device::kernel_for(integrals_, shape, Summation::kFastest), sectors_.size()) +
        // The slots, and the random vector of the first check.
        (division.widest * kBytesInPieces + sizeof(double)) * largest_sector(shape) +
        device::kVectorsOverTheHosts * share_ * division.vector_bytes;
    device_ = access_->with_room_for(least);
    if (device_ != nullptr)
      slots_.emplace(products_on_device(*device_, integrals_, space_, device_->memory_left() - least));
    return device_ != nullptr;
  }

  void hold_on_cores(const shard::Hold& division) {
    const KernelShape shape = shape_of(space_);
    const KernelMemory least = least_kernel_memory(integrals_, shape, division.widest, resources_.threads);
    const double spare_memory =
        double(resources_.memory) - shard_data_bytes(integrals_, shape, division.widest) - least.fixed -
        share_ * (least.for_rows + (division.spills && scratch_ ? 0 : division.vector_bytes));
    slots_.emplace(products_on_cores(integrals_, space_, spare_memory));
  }

  void perform(const shard::Hold& /*done already*/) {}
  void perform(const auto& operation) { vectors_.run(operation); }

  void perform(const shard::Rank& rank) {
    for (auto& list : rank_functions(part(), *diagonal_, own(), rank.count))
      notes_.lists.push_back(std::move(list));
  }

  void perform(const shard::MakeDiagonal& make) {
    vectors_.keep({make.result},
                  {vectors_.algebra().compact_diagonal(diagonal_->of(part(), own()), make.lowest)});
  }

  void perform(const shard::Multiply& multiply) {
    const Stopwatch clock;
    const std::size_t width = multiply.results.size();
    Block images;
    if (own().empty()) {
      images.assign(width, vectors_.algebra().blank());
    } else {
      ShardProducts& products = slots_->with_first(width, part());
      const IndexStatistics before = products.statistics();
      images = products.multiply(own(), width, vectors_.algebra());
      const IndexStatistics index = products.statistics();
      notes_.table_seconds = index.seconds - before.seconds;
      notes_.group_seconds = index.seconds_in_products - before.seconds_in_products;
      notes_.index_bytes = index.bytes;
      notes_.index_kept = index.kept;
    }

    vectors_.keep(multiply.results, images);
    notes_.product_seconds += clock.seconds();
  }

  void perform(const shard::Analyse& analyse) {
    if (analyse.layer == 0)
      state_.emplace(part(), unfolded(part().sector), own_share(), analyse.finds_spin,
                     analyse.finds_occupations);
    if (!state_ || state_->layers() != analyse.layer)
      throw std::runtime_error("it has missed a layer of a state");
    state_->add(slots_->with_first(1, part()).first_slot());
    if (analyse.layer + 1 < analyse.layers) return;
    std::vector<double>& sums = yield_.answer.sums;
    sums.push_back(state_->raised_norm());
    for (const std::vector<double>& matrix : state_->one_body())
      sums.insert(sums.end(), matrix.begin(), matrix.end());
    notes_.lists.push_back(state_->leading());
    state_.reset();
  }

  void perform(const shard::FindDensities& find) {
    const auto& [transition, order, turn, layers] = find;
    const bool is_bra = turn < layers;
    require(part().sector.label == (is_bra ? transition.bra_label : transition.ket_label));
    if (turn == 0) {
      require(space_.is_product && (order == 1 || order == 2) && transition.ket_label >= 0 &&
              transition.ket_label < space_.symmetry.label_count() &&
              std::abs(transition.flip) <= int(space_.is_flip_closed) &&
              (transition.is_symmetric == 0 || transition.bra_label == transition.ket_label));
      densities_.emplace(space_, transition, order, own_share());
    }
    if (!densities_ || densities_->layers() != turn || densities_->transition() != transition)
      throw std::runtime_error("it has missed a layer of a state");
    const TrialVector& layer = slots_->with_first(1, part()).first_slot();
    is_bra ? densities_->add_to_bra(layer) : densities_->add_to_ket(layer);
    if (turn + 1 < 2 * layers) return;
    std::vector<double>& sums = yield_.answer.sums;
    for (const DensityTable& table : std::move(*densities_).tables()) {
      sums.push_back(table.overlap());
      sums.insert(sums.end(), table.values().begin(), table.values().end());
    }
    densities_.reset();
  }

  ReleaseOnExit release_;
  Resources resources_;
  ScratchFolder scratch_;
  DeviceAccess* access_;
  Integrals integrals_;
  Space space_;
  std::vector<Sector> sectors_;
  std::map<Sector, Space> parts_;
  std::optional<Diagonal> diagonal_;

  std::uint64_t division_ = kNoDivision;
  std::string why_lost_ = "it has lost its rows of the vectors";
  std::vector<Interval> own_;  // by sector
  double share_ = 0;
  device::Device* device_ = nullptr;  // that holds the rows
  ShardVectors vectors_{std::nullopt, nullptr};
  std::optional<Slots> slots_;
  std::optional<StateShare> state_;
  std::optional<DensityShare> densities_;

  std::size_t sector_ = 0;  // of the present instruction
  shard::Notes notes_;
  StepYield yield_;
};

}  // namespace

JobDefinition shard_job(const Integrals& integrals, const Space& space, const std::vector<Sector>& sectors) {
  JobDefinition job{std::string(kShardKind), {}};
  job.blobs.push_back(encode(integrals));
  job.blobs.push_back(encode(space));
  job.blobs.push_back(bytes_of_values(sectors));
  return job;
}

double shard_data_bytes(const Integrals& integrals, const KernelShape& shape, int widest) {
  constexpr double kInMessages = 16 << 20;
  return double(integrals.bytes()) + space_bytes(shape) + kInMessages +
         widest * kBytesInPieces * largest_sector(shape);
}

std::unique_ptr<Worker> make_shard_worker(std::span<const ByteView> blobs, const Resources& resources,
                                          const ScratchFolder& scratch, DeviceAccess* device) {
  return std::make_unique<ShardWorker>(blobs, resources, scratch, device);
}

WorkerFactory with_device(WorkerFactory factory, DeviceAccess& device) {
  return [factory = std::move(factory), &device](std::string_view kind, std::span<const ByteView> blobs,
                                                 const Resources& resources) {
    return kind == kShardKind ? make_shard_worker(blobs, resources, {}, &device)
                              : factory(kind, blobs, resources);
  };
}

}  // namespace sigmaq
