// A window that slides along vectors is read, a few lanes off, just after it was stored. A machine
// then waits for the store to reach its cache. So the loop keeps a copy of the window at constant
// positions, which LLVM holds in registers, and shifts that after each iteration. The array is
// still stored to, and so is right wherever the loop ends.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/compile/index_ranges.h"
#include "passes/flat/marks.h"
#include "passes/flat/scratch.h"
#include "passes/flat/steady_state.h"
#include "passes/flat/tracks.h"
#include "passes/passes.h"

namespace pleat {
namespace {

// For all the windows of a loop.
constexpr int64_t most_vectors = 12;

// One store makes the offsets `fresh..fresh + step`. Later statements read those, and all from
// `oldest` up to them, which earlier iterations stored.
class Window {
public:
    static std::optional<Window> match(const Loop& loop, Term array) {
        std::vector<TrackedAccess> accesses = tracked_accesses(loop, array);
        if (accesses.size() < 2 || !accesses.front().term.is(Op::Store)) return std::nullopt;
        const TrackedAccess& stored = accesses.front();
        const int64_t fresh = *stored.offsets.begin();
        const int64_t end = *stored.offsets.rbegin() + 1;
        std::set<int64_t> touched = stored.offsets;
        TermMap<Term> coordinates{{stored.position(), stored.coordinate}};
        for (TrackedAccess& each : std::span(accesses).subspan(1)) {
            if (!each.term.is(Op::Load) || each.item == stored.item || each.track != stored.track)
                return std::nullopt;
            each.wind_below(end);
            // Two loops may give one position different offsets, which one term cannot stand for.
            if (coordinates.try_emplace(each.position(), each.coordinate).first->second !=
                each.coordinate)
                return std::nullopt;
            touched.insert(each.offsets.begin(), each.offsets.end());
        }
        const int64_t oldest = *touched.begin();
        const auto [row, period, step, origin] = stored.track;
        if (step != end - fresh || std::ssize(stored.offsets) != step || step % stored.lanes != 0 ||
            oldest == fresh || *touched.rbegin() >= end || std::ssize(touched) != end - oldest ||
            (period != 0 && period < end - oldest))
            return std::nullopt;
        return Window(loop, std::move(accesses), oldest, fresh);
    }

    int64_t vectors() const { return copy_.size / lanes_; }
    int64_t carried() const { return fresh_ - oldest_; }
    const Scratch& copy() const { return copy_; }

    // Lanes below the oldest are never read, and repeat it.
    Term fill(Term first_iteration) const {
        return on_vectors(copy_.size - track_.step, [&](Term place) {
            const Term coordinate =
                first_iteration * track_.step + track_.origin + max(place + first_, oldest_);
            const Term position =
                track_.row + (track_.period == 0 ? coordinate : coordinate % track_.period);
            return load(array_of(accesses_.front().term), position, place.context().truth(true));
        });
    }

    Term shift() const {
        return on_vectors(copy_.size - track_.step,
                          [&](Term place) { return copy_.get(place + track_.step); });
    }

    Term through_copy(Term body) const {
        TermMap<Term> places;
        for (const TrackedAccess& each : accesses_)
            places[each.position()] =
                each.coordinate - (counter_ * track_.step + track_.origin + first_);
        const Term array = array_of(accesses_.front().term);
        return transform(
            body, [&](Term each) { return uses(each, array); },
            [&](Term node) {
                if (node.is(Op::For)) return unrolled_if_serial(node);
                if (!(node.is(Op::Load) || node.is(Op::Store)) || array_of(node) != array)
                    return node;
                const Term place = places.at(operand_of_sort(node, Sort::Index));
                if (node.is(Op::Load)) return copy_.get(place);
                Store kept = Store::of(node);
                const Term value = std::exchange(kept.value, copy_.get(place));
                return block({copy_.set(place, value), kept.term()});
            });
    }

private:
    Window(const Loop& loop, std::vector<TrackedAccess> accesses, int64_t oldest, int64_t fresh)
        : counter_(loop.variable),
          accesses_(std::move(accesses)),
          track_(accesses_.front().track),
          lanes_(accesses_.front().lanes),
          oldest_(oldest),
          fresh_(fresh),
          first_(fresh - (fresh - oldest + lanes_ - 1) / lanes_ * lanes_),
          copy_(Scratch::beside(array_of(accesses_.front().term), "window",
                                fresh + track_.step - first_)) {}

    static Term unrolled_if_serial(Term statement) {
        const Loop loop = Loop::of(statement);
        return loop.is_serial()
                   ? marked(statement, Attribute::Unrolled, *constant_extent(loop.range))
                   : statement;
    }

    // Sets the start of the copy, one vector at a time.
    Term on_vectors(int64_t size, const std::function<Term(Term)>& value_at) const {
        Context& context = counter_.context();
        const Term lane = context.fresh("lane");
        std::vector<Term> items;
        for (int64_t start = 0; start < size; start += lanes_)
            items.push_back(
                in_lanes(lane, lanes_, copy_.set(lane + start, value_at(lane + start))));
        return block(context, items);
    }

    Term counter_;
    std::vector<TrackedAccess> accesses_;
    Track track_;
    int64_t lanes_;
    int64_t oldest_;
    int64_t fresh_;
    int64_t first_;  // The offset of the copy's first element, whole vectors below `fresh_`.
    Scratch copy_;
};

// Whether every iteration runs to its end, with no other task in between.
bool is_uninterrupted(const Loop& loop) {
    return loop.is_serial() && !loop.has(Attribute::Tail) && !loop.range.extent().reads_memory() &&
           !loop.body.contains(task_ops | bit(Op::Extern) | bit(Op::Atomic)) &&
           std::ranges::all_of(find_all(loop.body, Op::Check), is_overflow_check);
}

Term with_windows(Compilation& compilation, Loop loop, const std::set<std::string_view>& aliased) {
    std::vector<Term> fills;
    std::vector<Term> shifts;
    std::vector<Scratch> copies;
    int64_t vectors = 0;
    const Term given = loop.body;
    for (const Term item : given.operands()) {
        const std::vector<Term> stores = find_all(item, Op::Store);
        if (stores.size() != 1 || aliased.contains(array_of(stores.front()).name())) continue;
        const Term array = array_of(stores.front());
        const std::optional<Window> window = Window::match(loop, array);
        if (!window || vectors + window->vectors() > most_vectors) continue;
        vectors += window->vectors();
        fills.push_back(window->fill(loop.range.begin));
        shifts.push_back(window->shift());
        copies.push_back(window->copy());
        loop.body = window->through_copy(loop.body);
        compilation.remark(
            array, fmt::format("the loop '{}' carries {} elements of '{}'", loop.variable.name(),
                               window->carried(), array.name()));
    }
    if (copies.empty()) return loop.term();
    Context& context = compilation.context();
    loop.body = block({loop.body, block(context, shifts)});
    fills.push_back(loop.term());
    return compilation.simplify(
        if_then(loop.range.begin < loop.range.end, with_scratch(copies, block(context, fills))));
}

}  // namespace

void carry_windows(Compilation& compilation) {
    Term& body = compilation.pipeline.body;
    if (!body.contains(Op::Allocate)) return;
    const std::set<std::string_view> aliased = aliased_arrays(body);
    const std::function<Term(Term)> visit = [&](Term statement) {
        if (!body_of(statement).contains(Op::For)) return statement;
        const Loop loop = Loop::of(compilation.rewrite_inside(statement, Op::For, visit));
        return loop.body.is(Op::Block) && is_uninterrupted(loop)
                   ? with_windows(compilation, loop, aliased)
                   : loop.term();
    };
    body = compilation.rewrite(body, Op::For, visit);
}

}  // namespace pleat
