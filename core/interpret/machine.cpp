#include "core/interpret/machine.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/data/failure.h"

namespace pleat {

Machine::Machine(const Pipeline& pipeline, const Arrays& inputs, const InterpreterOptions& options)
    : pipeline_(pipeline),
      inputs_(inputs),
      options_(options),
      call_(prepare_call(pipeline, inputs)),
      evaluator_(*this, pipeline.level == Level::Arrays ? options.index_bits : widest_index) {
    for (const auto& [variable, value] : call_.scalars) evaluator_.variable(variable) = {value};
}

void Machine::fail(Term array, const std::string& message) const {
    throw Error(pipeline_.location_of(array), fmt::format("'{}' {}", array.name(), message));
}

void Machine::run_check(Term check) {
    for (const Scalar holds : evaluator_.values(Check::of(check).condition)) {
        if (holds.bits == 0)
            throw failure(pipeline_, call_,
                          filled_message(check.name(), evaluator_.point(Check::of(check).values)));
    }
}

size_t Machine::position_in(Term array, const Point& point, const Point& begin,
                            std::span<const int64_t> extents) const {
    size_t position = 0;
    for (size_t d = 0; d < point.size(); d++) {
        const Wide offset = Wide{point[d]} - begin[d];
        if (offset < 0 || offset >= extents[d]) {
            throw Error(place_of_overrun(pipeline_, call_, array),
                        fmt::format("'{}' is accessed at [{}], out of its bounds", array.name(),
                                    fmt::join(point, ", ")));
        }
        position = position * extents[d] + static_cast<size_t>(offset);
    }
    return position;
}

Machine::Window Machine::make_window(Elem elem, Point begin, Point end) {
    std::vector<int64_t> shape(begin.size());
    for (size_t d = 0; d < shape.size(); d++) shape[d] = std::max<int64_t>(end[d] - begin[d], 0);
    return {Array(elem, shape), std::move(begin), std::move(end)};
}

Machine::Window Machine::region_window(Term window, bool is_read) {
    if (!window.is(Op::Window)) return {Array(evaluator_.value(window)), {}, {}};
    Point begin;
    Point end;
    for (const Range& range : window_region(window)) {
        begin.push_back(evaluator_.index(range.begin));
        end.push_back(evaluator_.index(range.end));
    }
    Window copy = make_window(array_of(window).elem(), begin, end);
    size_t position = 0;
    if (is_read)
        for_each_point(begin, end, [&](const Point& point) {
            copy.data.set(position++, read(array_of(window), point, 0));
        });
    return copy;
}

void Machine::call_extern(Term call, std::vector<Window>& windows) const {
    const auto function = options_.externs.find(call.name());
    if (function == options_.externs.end())
        throw failure(pipeline_, call_,
                      fmt::format("the extern function '{}' was not supplied", call.name()));
    std::vector<std::vector<pleat_dimension>> dimensions;
    std::vector<pleat_window> arguments;
    for (Window& window : windows) {
        std::vector<pleat_dimension>& own = dimensions.emplace_back(window.begin.size());
        int64_t stride = 1;
        for (size_t d = own.size(); d-- > 0; stride *= own[d].extent)
            own[d] = {window.begin[d], window.data.shape()[d], stride};
        arguments.push_back({window.data.bytes().data(), std::ssize(own), own.data()});
    }
    if (const int status = function->second(arguments.data()); status != 0) {
        throw failure(pipeline_, call_,
                      fmt::format("the extern function '{}' failed with {}", call.name(), status));
    }
}

Arrays interpret(const Pipeline& pipeline, const Arrays& inputs,
                 const InterpreterOptions& options) {
    return (pipeline.level == Level::Arrays ? interpret_stages : interpret_statements)(
        pipeline, inputs, options);
}

}  // namespace pleat
