#include "passes/flat/tracks.h"

#include <algorithm>

#include "core/reason/bounds.h"
#include "passes/flat/steady_state.h"

namespace pleat {
namespace {

// Of a statement, in the short loops around it.
constexpr int64_t most_copies = 16;

class AccessFinder {
public:
    AccessFinder(Term counter, Term array) : counter_(counter), array_(array) {}

    std::vector<TrackedAccess> in(Term body) {
        for (const Term item : list_operands(Op::Block, body)) {
            if (!gather(item, 1)) return {};
            item_++;
        }
        return std::move(found_);
    }

private:
    bool gather(Term statement, int64_t copies) {
        if (!uses(statement, array_)) return around_.empty() || !statement.contains(Op::For);
        if (statement.is(Op::Block))
            return std::ranges::all_of(statement.operands(),
                                       [&](Term each) { return gather(each, copies); });
        if (statement.is(Op::Store)) {
            std::vector<Term> accesses = find_all(statement, Op::Load);
            accesses.push_back(statement);
            return std::ranges::all_of(
                accesses, [&](Term each) { return array_of(each) != array_ || add(each); });
        }
        if (!statement.is(Op::For)) return false;
        const Loop loop = Loop::of(statement);
        const int64_t extent = constant_extent(loop.range).value_or(0);
        const bool is_vector = static_cast<bool>(loop.has(Attribute::Vectorized));
        if (extent < 1 || loop.range.begin.reads_memory() || loop.has(Attribute::Parallel) ||
            (is_vector ? extent != loop.copies() : extent > most_copies / copies))
            return false;
        around_.push_back(loop);
        const bool is_gathered = gather(loop.body, is_vector ? copies : copies * extent);
        around_.pop_back();
        return is_gathered;
    }

    bool add(Term term) {
        const Term position = operand_of_sort(term, Sort::Index);
        if (position.reads_memory() || !term.last().is_constant(1) ||
            position.type() != Elem::Index)
            return false;
        TrackedAccess access{term, item_, 0, {like(position, 0)}, position, {0}};
        for (const Term each : list_operands(Op::Add, position)) {
            // The simplifier writes `(x * 2 + 1) % 16` as `x % 8 * 2 + 1`.
            const auto [atom, scale] = summand_of(each);
            if (!atom || !atom.is(Op::Mod) || !atom.right().is(Op::Const) || !moves(atom) ||
                scale < 1 || atom.right().payload() < 1 || !is_small(scale) ||
                !is_small(atom.right().payload()))
                continue;
            const int64_t phase = (constant_in(position) % scale + scale) % scale;
            access.track = {canonicalised(position - each - phase), atom.right().payload() * scale};
            access.coordinate = atom.left() * scale + phase;
        }
        Term rest = access.coordinate;
        for (auto loop = around_.rbegin(); loop != around_.rend(); ++loop) {
            const std::optional<Linear> line = linear_in(canonicalised(rest), loop->variable);
            if (!line || !is_small(line->coefficient)) return false;
            std::set<int64_t> offsets;
            for (int64_t i = *constant_extent(loop->range); i-- > 0;) {
                for (const int64_t each : access.offsets)
                    offsets.insert(each + i * line->coefficient);
            }
            access.offsets = std::move(offsets);
            if (loop->has(Attribute::Vectorized)) access.lanes = loop->copies();
            rest = line->rest + loop->range.begin * line->coefficient;
        }
        return !moves(access.track.row) && add_track(std::move(access), canonicalised(rest));
    }

    bool add_track(TrackedAccess access, Term first) {
        const std::optional<Linear> line = linear_in(first, counter_);
        if (!line || access.lanes == 0) return false;
        const Term rest = canonicalised(line->rest);
        const int64_t shift = constant_in(rest);
        if (!is_small(shift)) return false;
        access.track.step = line->coefficient;
        access.track.origin = canonicalised(rest - shift);
        access.shift_offsets(shift);
        found_.push_back(std::move(access));
        return true;
    }

    static bool is_small(int64_t number) { return Interval::point(number).magnitude() < 1 << 20; }

    bool moves(Term term) const {
        return uses(term, counter_) || std::ranges::any_of(around_, [&](const Loop& each) {
                   return uses(term, each.variable);
               });
    }

    Term counter_;
    Term array_;
    size_t item_ = 0;
    std::vector<Loop> around_;
    std::vector<TrackedAccess> found_;
};

}  // namespace

void TrackedAccess::shift_offsets(int64_t by) {
    std::set<int64_t> shifted;
    for (const int64_t each : offsets) shifted.insert(each + by);
    offsets = std::move(shifted);
}

void TrackedAccess::wind_below(int64_t end) {
    if (track.period < 1) return;
    const int64_t room = end - 1 - *offsets.rbegin();
    const int64_t by = room - (room % track.period + track.period) % track.period;
    shift_offsets(by);
    coordinate = coordinate + by;
}

std::vector<TrackedAccess> tracked_accesses(const Loop& loop, Term array) {
    return AccessFinder(loop.variable, array).in(loop.body);
}

}  // namespace pleat
