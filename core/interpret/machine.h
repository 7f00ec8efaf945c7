// What the interpreters of the three levels share.
#pragma once

#include "core/interpret/evaluator.h"
#include "core/interpret/interpreter.h"

namespace pleat {

class Machine : public Memory {
public:
    Machine(const Pipeline& pipeline, const Arrays& inputs, const InterpreterOptions& options);

protected:
    // A dense copy of part of an array, for an extern function.
    struct Window {
        Array data;
        Point begin;
        Point end;
    };

    [[noreturn]] void fail(Term array, const std::string& message) const;
    void run_check(Term check);
    // The position of a point in a box. Raises `Error` if it is outside.
    size_t position_in(Term array, const Point& point, const Point& begin,
                       std::span<const int64_t> extents) const;

    static Window make_window(Elem elem, Point begin, Point end);
    Window region_window(Term window, bool is_read);
    void call_extern(Term call, std::vector<Window>& windows) const;

    const Pipeline& pipeline_;
    const Arrays& inputs_;
    const InterpreterOptions& options_;
    Call call_;
    Evaluator evaluator_;
};

Arrays interpret_stages(const Pipeline& pipeline, const Arrays& inputs,
                        const InterpreterOptions& options);
Arrays interpret_statements(const Pipeline& pipeline, const Arrays& inputs,
                            const InterpreterOptions& options);

}  // namespace pleat
