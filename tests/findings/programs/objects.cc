// Each routine spends its time in code that the compiler or the library wrote for it.
#include <cstring>
#include <stdexcept>
#include <vector>
#include "work.h"

struct Cell {
    std::vector<double> values;
};
std::vector<Cell> cells(20, Cell{std::vector<double>(2000, 1.5)});
std::vector<int> queue(50000);
char text[20000];
volatile double sink;

ROUTINE double first(Cell cell) { return cell.values[0]; } // by value

ROUTINE void pass() {
    for (const auto &cell : cells)
        sink = first(cell);
}

struct Row {
    char *bytes = new char[sizeof text];
    Row() {}
    Row(const Row &other) { memcpy(bytes, other.bytes, sizeof text); }
    ~Row() { delete[] bytes; }
} row;

ROUTINE void show(Row shown) { sink = shown.bytes[0]; } // written constructor

ROUTINE void show_all() {
    for (int i = 0; i < 20; i++)
        show(row);
}

ROUTINE void mass() {
    for (auto cell : cells) // range
        sink = cell.values[7];
}

ROUTINE void check(int count) {
    if (count) throw std::range_error("no"); // throw
}

ROUTINE void drain() {
    queue.erase(queue.begin()); // erase
    queue.push_back(1);
}

ROUTINE void complement(char *letters) {
    for (size_t i = 0; i < strlen(letters); i++) // length
        letters[i] = letters[i] == 'A' ? 'T' : 'A';
}

ROUTINE void insert(int *keys, int at, int key) {
    while (at > 0 && keys[at - 1] > key) { // insertion
        keys[at] = keys[at - 1];
        at--;
    }
    keys[at] = key;
}

struct Node {
    Node *next;
} nodes[1000];

ROUTINE Node *tail(Node *node) {
    while (node->next) // walk
        node = node->next;
    return node;
}

int main(int count, char **) {
    memset(text, 'A', sizeof text - count);
    FOR_SECONDS(0.05) pass();
    FOR_SECONDS(0.05) show_all();
    FOR_SECONDS(0.05) mass();
    FOR_SECONDS(0.05) for (int i = 0; i < 20; i++) drain();
    FOR_SECONDS(0.05) complement(text);
    FOR_SECONDS(0.08) insert(queue.data(), queue.size() - 1, queue[0] - 1);
    for (int i = 1; i < 1000; i++) nodes[i - 1].next = &nodes[i];
    FOR_SECONDS(0.08) for (int i = 0; i < 50; i++) sink = tail(nodes + i) - nodes;
    FOR_SECONDS(0.2) for (int i = 0; i < 100; i++) try { check(count); } catch (const std::range_error &) {}
}
