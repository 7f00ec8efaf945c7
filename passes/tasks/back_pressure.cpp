// Each round touches a window, from its tail to its head, along one dimension that has `room`
// distinct slots. The producer takes a permit for each step of the head, and the reader gives one
// for each step of the tail. So the producer's head is never more than `room` past the reader's
// tail, and what it writes, which lies beyond every earlier head, shares no slot with what is read.
//
// Where a round does not follow on from the last in that way, the producer asks for one permit more
// than there can be, and so waits for the reader to reach that same round.
//
// Run in sequence, the reader's release comes before the acquire that it pays for. So no task waits
// for anything later than itself, and none can deadlock.
#include "passes/tasks/back_pressure.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace pleat {
namespace {

class Throttler {
public:
    Throttler(Compilation& compilation, const Rounds& rounds)
        : compilation_(compilation),
          context_(compilation.context()),
          storage_(Realize::of(rounds.storage)),
          path_(rounds.path),
          round_(end_of({}, path_)),
          nest_(path_),
          permits_(fresh("room", semaphore_type)) {}

    BackPressure plan() {
        const std::optional<Box> box =
            footprint_box(compilation_, round_, storage_.array, Accesses::Both);
        if (!box || list(context_, storage_.region).reads_memory() || !choose_window(*box))
            return with_amounts("one round at a time", context_.index(0), context_.index(1),
                                context_.index(1));
        const auto is_branch = [](const Turn& turn) { return turn.statement.is(Op::If); };
        if (!nest_.is_whole || nest_.loops.size() > 1 || std::ranges::any_of(path_, is_branch))
            return with_counters();

        const Loop& loop = nest_.loops[0];
        const Term is_first = loop.variable <= loop.range.begin;
        const Range now = nest_.resolved(window_);
        const Range last = nest_.before(0, InnerLoops::Same).at(now);
        const bool is_folded = static_cast<bool>(factor_of(dimension_));
        const Term follows = is_folded ? follows_on(last) : moves_on(last.end);
        const Term fits = is_folded ? now.extent() <= room() : context_.truth(true);
        const Proof proof = compilation_.oracle.prove(
            compilation_.simplify(nest_.resolved(both(fits, either(is_first, follows)))));
        if (!proof) return with_counters();
        const std::string grounds = fmt::format("(proved by {})", name_of(proof.tier));
        if (!is_folded) return {"never: its rounds write apart " + grounds};
        // In a loop that starts early the first head may lie before the tail. No acquire can be of
        // fewer than no permits, so the reader gives the difference.
        const Term head_start = max(-now.extent(), 0);
        return with_amounts("by amounts known in advance " + grounds, room(),
                            select(is_first, now.extent(), now.end - last.end),
                            select(is_first, head_start, now.begin - last.begin));
    }

private:
    Term fresh(std::string_view role, Type type) const {
        return context_.fresh(fmt::format("{}.{}", storage_.array.name(), role), type);
    }

    Term factor_of(size_t dimension) const {
        for (const Term each : storage_.attributes.operands()) {
            if (kind_of(each) == Attribute::Folded &&
                Folding::of(each).dimension.is_constant(static_cast<int64_t>(dimension)))
                return Folding::of(each).factor;
        }
        return {};
    }

    Term room() const {
        const Term factor = factor_of(dimension_);
        return factor ? factor : storage_.region[dimension_].extent();
    }

    // Any choice is safe. The best moves with the innermost loop, and is the one that is folded.
    bool choose_window(const Box& box) {
        std::vector<size_t> order(box.size());
        std::iota(order.begin(), order.end(), 0);
        std::stable_partition(order.begin(), order.end(),
                              [&](size_t d) { return static_cast<bool>(factor_of(d)); });
        for (auto loop = nest_.loops.rbegin(); loop != nest_.loops.rend(); ++loop) {
            for (const size_t d : order) {
                if (!box[d].is_bounded()) continue;
                const Range moving = compilation_.simplify(nest_.resolved(box[d].range()));
                if (!uses(moving.begin, loop->variable) && !uses(moving.end, loop->variable))
                    continue;
                dimension_ = d;
                is_backward_ = moves_backward(moving, *loop);
                window_ = compilation_.simplify(oriented(box[d].range()));
                return true;
            }
        }
        return false;
    }

    bool moves_backward(Range window, const Loop& loop) {
        for (const Tier tier : {Tier::Facts, Tier::Solver}) {
            for (const Term end : {window.end, window.begin}) {
                const Direction direction =
                    compilation_.oracle.direction(end, loop.variable, loop.range, tier);
                if (direction == Direction::Rising || direction == Direction::Falling)
                    return direction == Direction::Falling;
            }
        }
        return false;
    }

    Range oriented(Range range) const { return is_backward_ ? mirrored(range) : range; }

    // That the head has not gone back, and all that is written lies beyond where it was.
    Term moves_on(Term last_head) {
        Term claim = last_head <= window_.end;
        for (const Touch& write :
             footprint(compilation_, round_, storage_.array, Accesses::Writes)) {
            const Bounds bounds = write.box[dimension_];
            const Term is_beyond = bounds.is_bounded() ? last_head <= oriented(bounds.range()).begin
                                                       : context_.truth(false);
            claim = both(claim, implies(write.condition, is_beyond));
        }
        return claim;
    }

    Term follows_on(Range last) { return both(last.begin <= window_.begin, moves_on(last.end)); }

    BackPressure with_amounts(std::string manner, Term at_first, Term taken, Term given) {
        return {std::move(manner),
                acquire(permits_, compilation_.simplify(taken), nothing(context_)),
                release(permits_, compilation_.simplify(given)),
                [permits = permits_, at_first](Term fork) {
                    return semaphore(permits, at_first, fork);
                }};
    }

    // Each of the two tasks keeps the last window for itself, so both decide alike.
    BackPressure with_counters() {
        const auto spare = [&](Range window) { return max(room() - window.extent(), 0); };
        const auto follows = [&](Range last) {
            return both(follows_on(last), max(last.extent(), window_.extent()) <= room());
        };
        const std::array counters{fresh("written", Type(Elem::Index).array(1)),
                                  fresh("read", Type(Elem::Index).array(1))};
        const Range written = kept_in(counters[0]);
        const Range read = kept_in(counters[1]);
        BackPressure plan =
            with_amounts("by head and tail counters", context_.index(0),
                         select(follows(written), window_.end - written.end, spare(written) + 1),
                         select(follows(read), window_.begin - read.begin, spare(window_) + 1));
        plan.before_production = block({plan.before_production, keep(counters[0], window_)});
        plan.before_round = block({plan.before_round, keep(counters[1], window_)});
        // Nothing follows on from a window that is too wide.
        const Range none{context_.index(0), room() + 1};
        plan.declared = [counters, none, declared = plan.declared](Term fork) {
            Context& context = fork.context();
            for (const Term each : counters) {
                fork = Realize{each,
                               {{context.index(0), context.index(2)}},
                               list(context, std::array{attribute(context, Attribute::Scratch)}),
                               block({keep(each, none), fork})}
                           .term();
            }
            return declared(fork);
        };
        return plan;
    }

    static Range kept_in(Term counters) {
        return {read(counters, std::array{counters.context().index(0)}),
                read(counters, std::array{counters.context().index(1)})};
    }

    static Term keep(Term counters, Range window) {
        return block({Provide{counters, {counters.context().index(0)}, window.begin}.term(),
                      Provide{counters, {counters.context().index(1)}, window.end}.term()});
    }

    Compilation& compilation_;
    Context& context_;
    Realize storage_;
    std::span<const Turn> path_;
    Term round_;
    Nest nest_;
    Term permits_;
    size_t dimension_ = 0;
    bool is_backward_ = false;
    Range window_;  // Mirrored if it moves backward.
};

}  // namespace

BackPressure back_pressure(Compilation& compilation, const Rounds& rounds) {
    return Throttler(compilation, rounds).plan();
}

}  // namespace pleat
