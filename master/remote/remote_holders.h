#pragma once

#include "common/jobs/holders.h"
#include "master/remote/connection.h"

namespace sigmaq {

// The slave groups of a task server, and the connection's own worker.
class RemoteHolders : public Holders {
 public:
  explicit RemoteHolders(Connection& connection) : link_(connection) {}

  // For each new job.
  void set_own_seat(const Resources& seat) { own_seat_ = seat; }

  void begin(std::uint64_t bytes_of_pieces) override;
  std::vector<Holder> present() override;
  void wait(const std::string& lack) override;
  std::vector<Reply> take_step(Step step) override;
  void distrust(const Holder& holder) override;

 private:
  void check_step(Session::Lock& lock);
  void take_pieces(Session::Lock& lock, const Step& step, bool is_member);
  Reply take_own_step(ByteView program);

  Connection& link_;
  Resources own_seat_;
  std::vector<Bytes> own_pieces_;  // of the last step
  std::map<HolderId, std::string> hosts_;
  std::optional<Stopwatch> waiting_;
  std::string shown_;
  std::optional<Stopwatch> since_stop_;
};

}  // namespace sigmaq
