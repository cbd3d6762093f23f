#include "common/jobs/executor.h"

namespace sigmaq {
namespace {

class LocalExecutor : public Executor {
 public:
  explicit LocalExecutor(WorkerFactory factory) : factory_(std::move(factory)) {}

  void start_job(JobDefinition job, const Resources& local) override {
    worker_.reset();
    worker_ = factory_(job.kind, std::vector<ByteView>(job.blobs.begin(), job.blobs.end()), local);
  }

  void run_round(const Round& round, std::span<std::byte> result) override {
    worker_->begin_round(round.input);
    worker_->run({0, round.units()}, result);
  }

 private:
  WorkerFactory factory_;
  std::unique_ptr<Worker> worker_;
};

}  // namespace

std::unique_ptr<Executor> make_local_executor(WorkerFactory factory) {
  return std::make_unique<LocalExecutor>(std::move(factory));
}

}  // namespace sigmaq
