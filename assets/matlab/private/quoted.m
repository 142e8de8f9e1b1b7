function word = quoted(path)
%QUOTED The name of a temporary file as one word of the shell.
if ispc()
    word = ['"' path '"'];
else
    mark = char(39);
    word = [mark strrep(path, mark, [mark '\' mark mark]) mark];
end
end
