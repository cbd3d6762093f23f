#include "common/jobs/density_job.h"

#include <omp.h>

#include <cmath>
#include <stdexcept>

#include "common/jobs/chemistry_blobs.h"
#include "common/sigma/list_index.h"
#include "common/simd/tile_products.h"

namespace sigmaq {
namespace {

// The bra follows it, and then the ket unless that is the same.
struct DensityHead {
  std::uint32_t units = 0;
  Transition transition;

  static auto fields(auto& m) { return std::tie(m.units, m.transition); }
};

class DensityWorker : public Worker {
 public:
  DensityWorker(std::span<const ByteView> blobs, const Resources& resources,
                std::shared_ptr<const ListIndex> index)
      : resources_(resources) {
    if (blobs.size() != 1) throw std::runtime_error("a density job has one blob");
    omp_set_num_threads(resources_.threads);
    const bool has_index = index && std::ranges::equal(encode(index->space), blobs[0]);
    space_ = has_index ? index->space : decode_space(blobs[0]);
    kernel_ = has_index ? make_list_density(std::move(index)) : make_density_kernel(space_, 2);
  }

  // A slave may now wait long for its next job.
  ~DensityWorker() override {
    kernel_.reset();
    vectors_ = {};
    release_freed_memory();
  }

  void begin_round(ByteView input) override {
    omp_set_num_threads(resources_.threads);
    ByteReader reader(input);
    const auto [units, transition] = reader.get<DensityHead>();
    units_ = units;
    require(units_ != 0 && std::abs(transition.flip) <= int(space_.is_flip_closed) &&
            (transition.is_symmetric == 0 || transition.bra_label == transition.ket_label));
    const auto bra = read_vector(reader, transition.bra_label, vectors_[0]);
    const auto ket =
        transition.is_symmetric != 0 ? bra : read_vector(reader, transition.ket_label, vectors_[1]);
    layout_.emplace(space_, 2, transition);
    kernel_->load({transition, bra, ket}, *layout_);
  }

  std::size_t result_size(UnitRange units) const override {
    if (!layout_ || units.first > units.last || units.last > units_)
      throw std::runtime_error("the task lies outside its round");
    return units.size() * layout_->size() * sizeof(double);
  }

  void run(UnitRange units, std::span<std::byte> result) override {
    const std::size_t table_bytes = result_size(units) / std::max(units.size(), 1U);
    // Each thread has a table, and together they keep to a quarter of the memory.
    omp_set_num_threads(
        int(std::clamp<std::size_t>(resources_.memory / 4 / (table_bytes + 1), 1, resources_.threads)));
    kernel_->sum_shares({units.first, units.last}, units_, table_bytes / sizeof(double),
                        reinterpret_cast<double*>(result.data()));
    omp_set_num_threads(resources_.threads);
  }

 private:
  static void require(bool condition) {
    if (!condition) throw std::runtime_error("the round does not fit the job");
  }

  std::span<const double> read_vector(ByteReader& reader, int label, Vector& x) const {
    require(label >= 0 && label < space_.symmetry.label_count());
    const ByteView bytes = reader.view_array<double>();
    const std::size_t size = space_.sector_of({label, 0}).size();
    require(bytes.size() == size * sizeof(double));
    x.clear();
    x.resize(size + kRowPadding);
    std::ranges::copy(bytes, reinterpret_cast<std::byte*>(x.data()));
    std::fill_n(x.data() + size, kRowPadding, 0.0);
    return {x.data(), size};
  }

  Resources resources_;
  Space space_;
  std::unique_ptr<DensityKernel> kernel_;
  std::uint32_t units_ = 0;
  std::array<Vector, 2> vectors_;
  std::optional<DensityLayout> layout_;
};

}  // namespace

JobDefinition density_job(const Space& space) {
  JobDefinition job{std::string(kDensityKind), {}};
  job.blobs.push_back(encode(space));
  return job;
}

Round density_round(const StatePair& states, const DensityLayout& layout, std::uint32_t units) {
  ByteWriter writer;
  writer.put(DensityHead{units, states.transition});
  writer.put_array(states.bra);
  if (states.transition.is_symmetric == 0) writer.put_array(states.ket);
  Round round{writer.take(), {}, {}};
  for (std::uint32_t unit = 0; unit <= units; ++unit)
    round.result_offsets.push_back(unit * layout.size() * sizeof(double));
  return round;
}

std::unique_ptr<Worker> make_density_worker(std::span<const ByteView> blobs, const Resources& resources,
                                            std::shared_ptr<const ListIndex> index) {
  return std::make_unique<DensityWorker>(blobs, resources, std::move(index));
}

}  // namespace sigmaq
