function remove_files(files)
%REMOVE_FILES Delete those of these files that exist.
for index = 1:numel(files)
    if exist(files{index}, 'file')
        delete(files{index});
    end
end
end
