#include "passes/arrays/emitter.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/compile/index_ranges.h"
#include "core/data/arguments.h"
#include "passes/arrays/elements.h"

namespace pleat {
namespace {

// So few that the chunks' partial results fit on the stack.
constexpr int64_t most_chunks = 256;
// Each nests what follows it, and passes recurse over statements.
constexpr int most_wrappers = 3000;
constexpr int64_t work_of_copying = 8;
// So few elements may get storage even for a loop that does not run.
constexpr int64_t always_allocated = 1 << 20;

}  // namespace

Term sequence(std::span<const OpenStatement> steps, Term rest) {
    std::vector<Term> reversed{rest};
    const auto so_far = [&] {
        return block(rest.context(), std::vector(reversed.rbegin(), reversed.rend()));
    };
    for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
        if (step->wraps) {
            reversed = {with_body(step->statement, so_far())};
        } else {
            reversed.push_back(step->statement);
        }
    }
    return so_far();
}

Emitter::Emitter(Compilation& compilation)
    : compilation_(compilation), context_(compilation.context()), frames_(1) {}

void Emitter::add(Term statement) {
    frames_.back().steps.push_back(
        {frames_.size() == 1 && statement.contains(bit(Op::Read) | bit(Op::Provide))
             ? checked(statement)
             : statement});
}

void Emitter::wrap(Frame& frame, Term statement) {
    const Term variable = bound_variables(statement).front();
    if (++wrappers_ > most_wrappers) {
        throw Error(
            compilation_.pipeline.location_of(variable),
            fmt::format("more than {} arrays and values would be kept at once", most_wrappers),
            "operations that fuse keep no arrays between them");
    }
    frame.steps.push_back({statement, true});
    frame.variables.insert(variable);
}

void Emitter::let(Term variable, Term value) {
    wrap(frames_.back(), pleat::let(variable, with_tuple_reads(value), nothing(context_)));
}

Term Emitter::held(Term scalar, std::string_view name) {
    if (!scalar.reads_memory()) return scalar;
    const Term variable = context_.fresh(name, scalar.type());
    let(variable, scalar);
    return variable;
}

Term Emitter::storage(Term model, const Layout& layout, Storage kind) {
    const Type type = Type(layout.elem).array(layout.shape.size());
    const bool keeps_name =
        kind == Storage::Program && model.type() == type && named_storage_.insert(model).second;
    const Term array = keeps_name ? model : context_.fresh(model.name(), type);
    compilation_.pipeline.declared_at[array] = compilation_.pipeline.location_of(model);
    Region region;
    for (const Term size : layout.shape) region.push_back({context_.index(0), size});
    std::vector attributes{attribute(context_, Attribute::Bounded)};
    if (kind == Storage::Scratch) attributes.push_back(attribute(context_, Attribute::Scratch));
    // Two copies of one loop's code have storage of their own, but for one array of the program.
    if (kind == Storage::Program && !keeps_name)
        attributes.push_back(
            attribute(context_, Attribute::PartOf, {label(context_, model.name())}));

    Frame& home = home_of(region);
    wrap(home, Realize{array, region, list(context_, attributes), nothing(context_)}.term());
    return layout.shape.empty() ? read(array, {}) : whole(array, layout.shape);
}

Emitter::Frame& Emitter::home_of(Region& region) {
    Term elements = context_.index(1);
    for (const Range& range : region) elements = elements * max(range.end, 1);
    const bool is_small = !region.empty() && compilation_.known(elements <= always_allocated);
    auto frame = frames_.rbegin();
    for (; !region.empty() && frame->runs; ++frame) {
        const auto is_bound_here = [&](Term each) { return frame->variables.contains(each); };
        const bool varies = std::ranges::any_of(region, [&](const Range& range) {
            return std::ranges::any_of(find_all(range.end, Op::Var), is_bound_here);
        });
        if (varies) break;
        if (is_small || compilation_.known(frame->runs)) continue;
        if (frame->runs.reads_memory()) break;
        for (Range& range : region) {
            if (&range == &region.front() ||
                std::ranges::any_of(post_order(range.end), may_overflow))
                range.end = select(frame->runs, range.end, context_.index(0));
        }
    }
    return *frame;
}

Term Emitter::scratch(std::string_view name, const Layout& layout) {
    return storage(context_.variable(name), layout, Storage::Scratch);
}

Term Emitter::output_place(const Parameter& output, size_t part) {
    const Term array = part_variables(output.variable)[part];
    if (array != output.variable) tuple_parts_[array] = {output.variable, part};
    return output.shape.empty() ? read(array, {}) : whole(array, output.shape);
}

Term Emitter::with_tuple_reads(Term scalar) const {
    return transform(scalar, Op::Read, [&](Term access) {
        const auto found = tuple_parts_.find(array_of(access));
        return found == tuple_parts_.end()
                   ? access
                   : part(read(found->second.first, coordinates_of(access)), found->second.second);
    });
}

void Emitter::store(Term place, Term value) {
    if (rank_of(place) > 0) return copy(place, value);
    Provide provide{{array_of(place), coordinates_of(place), with_tuple_reads(value)}};
    if (const auto found = tuple_parts_.find(provide.array); found != tuple_parts_.end()) {
        provide.array = found->second.first;
        Values parts;
        for (const Elem elem : context_.parts(provide.array.type().element()))
            parts.push_back(parts.size() == found->second.second
                                ? provide.value
                                : context_.make(Op::Undef, elem, {}));
        provide.value = tuple(parts);
    }
    add(provide.term());
}

void Emitter::copy(Term place, Term view) {
    if (place == view) return;
    const Shape shape = shape_of(place);
    const auto rows = [&](Term, Range range) {
        loop("copy", range, [&](Term index) {
            serially([&] { store(place_at(place, index), place_at(view, index)); });
        });
    };
    Term least = context_.index(compilation_.pipeline.chunk_work / work_of_copying);
    for (const Term size : Terms(shape).subspan(1)) least = least / max(size, 1);
    if (!may_be_parallel() || compilation_.known(shape.front() <= least))
        return rows({}, {context_.index(0), shape.front()});
    const Chunks all = chunks(shape.front(), least);
    parallel(all, all.count, rows);
}

Term Emitter::nested(Frame frame, const std::function<void()>& fill) {
    frames_.push_back(std::move(frame));
    fill();
    const std::vector<OpenStatement> steps = std::move(frames_.back().steps);
    frames_.pop_back();
    wrappers_ -= static_cast<int>(std::ranges::count(steps, true, &OpenStatement::wraps));
    return sequence(steps, nothing(context_));
}

void Emitter::loop(std::string_view name, Range range, const std::function<void(Term)>& fill,
                   Term attribute) {
    const Term index = context_.fresh(name);
    const bool is_serial = !attribute || kind_of(attribute) != Attribute::Parallel;
    const Term body =
        nested({{}, is_serial ? range.begin < range.end : Term(), {index}}, [&] { fill(index); });
    add(Loop{index, range, list(context_, Terms(&attribute, attribute ? 1 : 0)), body}.term());
}

void Emitter::serially(const std::function<void()>& fill) {
    serial_depth_++;
    fill();
    serial_depth_--;
}

void Emitter::branch(Term condition, const std::function<void()>& then,
                     const std::function<void()>& otherwise) {
    const Term first = nested({}, then);
    add(if_then(condition, first, otherwise ? nested({}, otherwise) : Term()));
}

Emitter::Chunks Emitter::chunks(Term width, Term least) {
    const Term size = compilation_.simplify(max(max(least, 1), width / most_chunks + 1));
    return {width, size, compilation_.simplify(min((width + size - 1) / size, most_chunks))};
}

void Emitter::parallel(const Chunks& chunks, Term count, const Chunk& fill) {
    const auto chunk = [&](Term number) {
        const Term begin = number * chunks.size;
        serially([&] { fill(number, {begin, min(begin + chunks.size, chunks.width)}); });
    };
    loop("chunk", {context_.index(0), count}, chunk, attribute(context_, Attribute::Parallel));
}

}  // namespace pleat
