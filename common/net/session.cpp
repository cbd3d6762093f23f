#include "common/net/session.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include <system_error>

namespace sigmaq {

Session::Session(Destination destination, Monitor monitor)
    : uplink_(std::move(destination)),
      monitor_(std::move(monitor)),
      id_(uplink_->id()),
      doorbell_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (doorbell_ < 0) throw std::system_error(errno, std::generic_category(), "cannot make an eventfd");
}

Session::~Session() {
  {
    const Lock held = lock();
    closing_ = true;
  }
  wake();
  if (thread_.joinable()) thread_.join();
  close(doorbell_);
}

void Session::start(Step step, std::function<void(Lock&)> on_end) {
  thread_ = std::thread([this, step = std::move(step), on_end = std::move(on_end)] {
    std::exception_ptr error;
    try {
      run(step);
      uplink_->say_goodbye();
    } catch (const std::exception&) {
      error = std::current_exception();
    }
    uplink_.reset();
    Lock held = lock();
    error_ = std::move(error);
    ended_ = true;
    stepped_.notify_all();
    if (on_end) on_end(held);
  });
}

void Session::run(const Step& step) {
  WaitingNotes notes;
  const auto read_clock = [this] {
    const Lock held = lock();
    return now();
  };
  for (Mail out;; out.clear()) {
    eventfd_t rings = 0;
    eventfd_read(doorbell_, &rings);
    const Seconds received_at = read_clock();
    const Mail in = uplink_->receive(received_at);
    {
      const Lock held = lock();
      notes.update(*uplink_, received_at, monitor_);
      for (const Envelope& envelope : in) terminated_ |= is_signal(envelope.message, Signal::kTerminate);
      if (closing_ || terminated_ || !step(in, now(), out)) return;
    }
    stepped_.notify_all();
    for (Envelope& envelope : out) uplink_->send(std::move(envelope));
    wait_for_input(uplink_->sockets(), kTick, doorbell_);
  }
}

void Session::wake() const { eventfd_write(doorbell_, 1); }

void Session::wait(Lock& lock, Seconds timeout) {
  stepped_.wait_for(lock, std::chrono::duration<Seconds>(timeout));
}

}  // namespace sigmaq
