#include "tunnel/tunnel.h"

#include "common/net/hub.h"
#include "common/net/process.h"
#include "common/support/errors.h"
#include "tunnel/relay.h"

namespace sigmaq {
namespace {

class Tunnel {
 public:
  explicit Tunnel(const TunnelOptions& options)
      : options_(options),
        uplink_(options.destination),
        relay_(uplink_.id(), host_name(), options.memory),
        listen_(options.listen) {}

  void run() {
    for (Mail up, down; !options_.monitor.stop_requested(); up.clear(), down.clear()) {
      const Seconds now = clock_.now();
      for (Envelope& envelope : uplink_.receive(now)) {
        if (is_signal(envelope.message, Signal::kTerminate)) return hub_ ? hub_->dismiss_peers(0.7) : void();
        relay_.from_above(std::move(envelope), now, up, down);
      }
      notes_.update(uplink_, now, options_.monitor);
      listen_with_current_keys();
      if (hub_)
        for (Envelope& envelope : hub_->receive(now)) relay_.from_below(std::move(envelope), now, up, down);
      relay_.advance(now, up, down);
      for (Envelope& envelope : up) uplink_.send(std::move(envelope));
      for (const Envelope& envelope : down) hub_->send(envelope);
      wait();
    }
    uplink_.say_goodbye();
  }

 private:
  void listen_with_current_keys() {
    const auto& job_file = uplink_.job_file();
    if (!job_file || job_file == keys_in_use_) return;
    if (options_.destination.connect.value_or(job_file->address) == listen_)
      throw InputError("a tunnel cannot both listen on {} and connect to it", listen_.text());
    hub_.reset();
    hub_.emplace(listen_, job_file->server, job_file->client.public_key, options_.monitor);
    listen_ = hub_->address();
    keys_in_use_ = job_file;
    options_.monitor.note({"listening on {}", listen_.text()});
  }

  void wait() const {
    std::vector<SocketHandle> sockets = uplink_.sockets();
    if (hub_)
      for (SocketHandle socket : hub_->sockets()) sockets.push_back(socket);
    wait_for_input(sockets, kTick);
  }

  const TunnelOptions& options_;
  Uplink uplink_;
  Relay relay_;
  Address listen_;
  std::optional<JobFile> keys_in_use_;
  std::optional<Hub> hub_;
  AwakeClock clock_;
  WaitingNotes notes_;
};

}  // namespace

void run_tunnel(const TunnelOptions& options) { Tunnel(options).run(); }

}  // namespace sigmaq
