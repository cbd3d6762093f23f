#include "common/jobs/executor.h"

namespace sigmaq {
namespace {

class LocalExecutor : public Executor {
 public:
  void start_job(JobDefinition job, const Resources& local, const WorkerFactory& factory) override {
    worker_.reset();
    worker_ = factory(job.kind, std::vector<ByteView>(job.blobs.begin(), job.blobs.end()), local);
  }

  void run_round(const Round& round, std::span<std::byte> result) override {
    worker_->begin_round(round.input);
    worker_->run({0, round.units()}, result);
  }

  void drop_worker() override { worker_.reset(); }

 private:
  std::unique_ptr<Worker> worker_;
};

}  // namespace

std::unique_ptr<Executor> make_local_executor() { return std::make_unique<LocalExecutor>(); }

}  // namespace sigmaq
