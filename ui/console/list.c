#include "ui/view.h"

void list_layout(struct list *list, int count, struct rect area)
{
    int rows = area.height > 0 ? area.height : 1;
    list->count = count;
    list->area = area;
    list->selected = clamp(list->selected, 0, count - 1);
    list->top = clamp(list->top, list->selected - rows + 1, list->selected);
    list->top = clamp(list->top, 0, count - rows);
}

void list_move(struct list *list, enum motion motion)
{
    int page = list->area.height > 1 ? list->area.height - 1 : 1;
    const int steps[] = {
        [MOTION_UP] = -1,
        [MOTION_DOWN] = 1,
        [MOTION_PAGE_UP] = -page,
        [MOTION_PAGE_DOWN] = page,
        [MOTION_FIRST] = -list->count,
        [MOTION_LAST] = list->count,
    };
    list->selected = clamp(list->selected + steps[motion], 0, list->count - 1);
}

bool list_is_selected_at(const struct list *list, int x, int y)
{
    return rect_holds(list->area, x, y) && list->selected < list->count &&
           list->top + y - list->area.y == list->selected;
}

bool list_click(struct list *list, int x, int y)
{
    int row = list->top + y - list->area.y;
    if (!rect_holds(list->area, x, y) || row >= list->count)
        return false;
    list->selected = row;
    return true;
}
