#include "master/remote/remote_holders.h"

#include <fmt/format.h>

#include <cmath>

namespace sigmaq {

void RemoteHolders::begin(std::uint64_t bytes_of_pieces) {
  own_pieces_.clear();
  const Session::Lock lock = link_.session.lock();
  link_.client->begin_steps(bytes_of_pieces);
  link_.session.wake();
}

std::vector<Holder> RemoteHolders::present() {
  // To begin alone is dear if groups are there, so a server that may yet answer gets a moment.
  constexpr Seconds kForFirstContact = 0.25;
  Session& session = link_.session;
  Session::Lock lock = session.lock();
  MasterClient& client = *link_.client;
  while (!client.steps().news() && !session.has_ended() &&
         (client.server_answers(session.now()) || session.now() < kForFirstContact))
    session.wait(lock);
  link_.check(lock);
  std::vector<Holder> holders;
  if (link_.worker) holders.push_back({session.id(), host_name(), {own_seat_}, true});
  for (const HolderNews& group : client.usable_groups(session.now())) {
    if (holders.size() == kMost) break;
    holders.push_back({group.id, group.host, group.seats, false, group.is_prepared});
    hosts_[group.id] = group.host;
  }
  return holders;
}

void RemoteHolders::wait(const std::string& lack) {
  Session::Lock lock = link_.session.lock();
  link_.check(lock);
  if (link_.options.monitor.stop_requested()) throw Stopped("stopped on request");
  if (!waiting_) waiting_.emplace();
  const Seconds now = link_.session.now();
  const std::string reason = link_.client->reason_to_wait(now);
  const bool says_all = !reason.empty() && !link_.worker;
  if (link_.client->server_answers(now) || link_.worker)
    link_.explain_wait(says_all ? reason : lack, *waiting_, shown_);
  link_.session.wait(lock);
}

void RemoteHolders::check_step(Session::Lock& lock) {
  // So long may the steps go on that let a solve end in order, and report its states.
  constexpr Seconds kToWindDown = 2;
  link_.check(lock);
  if (!since_stop_ && link_.options.monitor.stop_requested()) since_stop_.emplace();
  if (since_stop_ && since_stop_->seconds() > kToWindDown) throw Stopped("stopped on request");
  const Seconds now = link_.session.now();
  if (const std::optional<Steps::Loss> loss = link_.client->steps().find_loss(now)) {
    if (loss->is_only_slow) paces[loss->group].was_given_up = true;
    throw HolderLost(fmt::format("a slave group on {} {}", hosts_[loss->group], loss->what));
  }
  if (link_.client->must_go_on_alone(now)) throw HolderLost("the task server is away");
}

void RemoteHolders::take_pieces(Session::Lock& lock, const Step& step, bool is_member) {
  Steps& steps = link_.client->steps();
  while (!steps.has_taken_all_pieces()) {
    if (const std::optional<Buffer> piece = steps.take_piece()) {
      lock.unlock();
      link_.session.wake();
      step.keep_piece(piece->view);
      if (is_member) link_.worker->take_pieces({&piece->view, 1});
      lock.lock();
    } else {
      check_step(lock);
      if (!steps.has_piece()) link_.session.wait(lock);
    }
  }
}

Holders::Reply RemoteHolders::take_own_step(ByteView program) {
  const Stopwatch clock;
  StepYield yield = link_.worker->take_step(program, {link_.session.id(), 0});
  own_pieces_ = std::move(yield.pieces);
  return {std::move(yield.answer), clock.seconds()};
}

std::vector<Holders::Reply> RemoteHolders::take_step(Step step) {
  const Stopwatch clock;
  waiting_.reset();
  shown_.clear();
  Session& session = link_.session;
  const bool is_member = std::ranges::count(step.members, session.id(), &Step::Member::id) != 0;
  std::vector<Holding> holdings;
  holdings.reserve(step.members.size());
  for (const auto& [id, from, to] : step.members)
    holdings.push_back(
        {id,
         {std::uint32_t(std::lround(from * kUnitsOfAStep)), std::uint32_t(std::lround(to * kUnitsOfAStep))}});
  const NamedBlob program(std::move(step.program));
  if (!step.keep_piece) own_pieces_.clear();
  std::vector<NamedBlob> own;
  for (Bytes& piece : std::exchange(own_pieces_, {})) own.emplace_back(std::move(piece));
  const auto seconds_left = link_.options.seconds_left();

  Session::Lock lock = session.lock();
  Steps& steps = link_.client->steps();
  link_.client->set_seconds_left(seconds_left);
  if (!step.keep_piece) steps.forget_pieces();
  steps.open(std::move(holdings), program, own, step.grace, session.now());
  try {
    check_step(lock);
    lock.unlock();
    if (!is_member || step.members.size() > 1) session.wake();
    for (const NamedBlob& piece : own) {
      step.keep_piece(piece.data.view);
      if (is_member) link_.worker->take_pieces({&piece.data.view, 1});
    }
    lock.lock();
    take_pieces(lock, step, is_member);
    Reply own_reply;
    if (is_member) {
      lock.unlock();
      own_reply = take_own_step(program.data.view);
      lock.lock();
      steps.note_own_answer(clock.seconds());
    }
    auto results = steps.replies();
    for (; !results; results = steps.replies()) {
      check_step(lock);
      if (!steps.replies()) session.wait(lock);
    }
    lock.unlock();
    std::vector<Reply> replies;
    for (const Step::Member& member : step.members) {
      const auto result = results->find(member.id);
      replies.push_back(
          result == results->end()
              ? own_reply
              : Reply{ByteReader(result->second.result.view).get<StepAnswer>(), result->second.seconds});
    }
    return replies;
  } catch (...) {
    if (!lock) lock.lock();
    steps.abandon();
    own_pieces_.clear();
    throw;
  }
}

void RemoteHolders::distrust(const Holder& holder) {
  const Session::Lock lock = link_.session.lock();
  link_.client->reject(holder.id, holder.host);
}

}  // namespace sigmaq
