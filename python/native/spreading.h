// Moving a frame's cells to and from a line, on which each block of the spreading lies together.
// NumPy would need an index for every cell, made anew for each plan.
#pragma once

#include "arrays.h"

#include <cstdint>
#include <stdexcept>
#include <vector>

// A row of the table of blocks. The block has `count` of the cells of `stream` that lie in
// columns[first_column], ... and `width` - 1 more, counted row by row from `start` on. Place j of
// its part of the line has cell j x `stride` mod `count`.
struct Block {
    std::int64_t stream, first_column, width, start, count, stride;
};

// Calls visit(item of the cells, j) for the block's cells j = 0, 1, ...
template <typename T, typename Visit>
void each_cell(char* cells, py::ssize_t step, std::int64_t subcarriers, const Block& block,
               const std::int64_t* columns, Visit visit)
{
    char* row = cells + block.start / block.width * subcarriers * step;
    for (std::int64_t j = 0, column = block.start % block.width; j < block.count; ++j) {
        visit(*reinterpret_cast<T*>(row + columns[column] * step), j);
        if (++column == block.width) {
            column = 0;
            row += subcarriers * step;
        }
    }
}

// Calls visit(place, cell) for each place on the block's part of the line.
template <typename Visit>
void each_place(const Block& block, Visit visit)
{
    for (std::int64_t place = 0, cell = 0; place < block.count; ++place) {
        visit(place, cell);
        cell += block.stride;
        cell -= cell >= block.count ? block.count : 0;
    }
}

// Copies (cells, streams), with any strides, to the line; or back.
template <typename T, bool kToLine>
void move_cells(py::array_t<T> cells, py::array_t<T, py::array::c_style> line,
                const Dense<std::int64_t>& table, const Dense<std::int64_t>& all_columns,
                std::int64_t subcarriers)
{
    if (cells.ndim() != 2 || table.ndim() != 2 || table.shape(1) != sizeof(Block) / 8 ||
        !(kToLine ? line.writeable() : cells.writeable()))
        throw std::invalid_argument("the cells, the line or the table of blocks has a wrong form");
    const auto* first = reinterpret_cast<const Block*>(table.data());
    const std::vector<Block> blocks(first, first + table.shape(0));
    const std::int64_t* columns = all_columns.data();
    std::int64_t places = 0;
    for (const Block& b : blocks) {
        bool fits = b.stream >= 0 && b.stream < cells.shape(1) && b.first_column >= 0 &&
                    b.width > 0 && b.first_column + b.width <= all_columns.size() &&
                    b.start >= 0 && b.stride > 0 && b.stride <= b.count;
        const std::int64_t* own = columns + b.first_column;
        for (std::int64_t i = 0; fits && i < b.width; ++i)
            fits = own[i] > (i ? own[i - 1] : -1) && own[i] < subcarriers;
        const std::int64_t last = b.start + b.count - 1;
        if (!fits || last / b.width * subcarriers + own[last % b.width] >= cells.shape(0) ||
            (places += b.count) > line.size())
            throw std::invalid_argument("a block lies outside the cells or the line");
    }

    char* origin = const_cast<char*>(reinterpret_cast<const char*>(cells.data()));
    T* part = const_cast<T*>(line.data());
    const py::ssize_t step = cells.strides(0), stream_step = cells.strides(1);
    py::gil_scoped_release unlocked;
    std::vector<T> spare;
    for (const Block& block : blocks) {
        const bool is_shuffled = block.stride > 1;
        if (is_shuffled && std::int64_t(spare.size()) < block.count)
            spare.resize(block.count);
        T* in_order = is_shuffled ? spare.data() : part;
        if (is_shuffled && !kToLine)
            each_place(block, [=](auto place, auto cell) { in_order[cell] = part[place]; });
        each_cell<T>(origin + block.stream * stream_step, step, subcarriers, block,
                     columns + block.first_column,
                     [=](T& item, auto j) { kToLine ? in_order[j] = item : item = in_order[j]; });
        if (is_shuffled && kToLine)
            each_place(block, [=](auto place, auto cell) { part[place] = in_order[cell]; });
        part += block.count;
    }
}
